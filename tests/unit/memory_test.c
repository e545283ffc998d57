/* What an open connection costs in heap, measured with many open at once. */
#include "base/clock.h"
#include "report_fixture.h"
#include "tcp_info_fixture.h"
#include "track/tracker.h"
#include "unit.h"

#include <malloc.h>

#define CONNECTIONS 200000

/* Each is a little above what is measured, so that growth is a decision. */
#define TRACKER_BYTES 410
#define IDLE_BYTES 380
#define WAITING_BYTES 565

_Static_assert(TRACKER_BYTES + WAITING_BYTES <= 1000, "an open connection must take under 1 kB");

/* A sanitizer has a heap of its own, of which mallinfo2 knows nothing. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*,readability-identifier-naming) */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static size_t heap_in_use(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();

    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* The floor shows that the connections were followed, and that the heap was measured. */
static void assert_each_took_under(size_t limit, size_t heap_before)
{
    size_t each = (heap_in_use() - heap_before) / CONNECTIONS;

    ck_assert_uint_lt(each, limit);
    ck_assert_uint_gt(each, limit * 3 / 4);
}

static void ignore(void *context, const struct event *event)
{
    (void)context;
    (void)event;
}

START_TEST(the_tracker_keeps_a_connection_small)
{
    struct tracker *tracker = tracker_create(
        &(struct tracker_config){.sink = {ignore, NULL}, .selection = selection_default()});
    struct socket_facts facts = {SUPPORT_SHOWN,
                                 PROTO_TCP,
                                 SOCKTYPE_STREAM,
                                 IP_V4,
                                 .local = {{IP_V4, {10, 0, 0, 1}}, 40000},
                                 .remote = {{IP_V4, {10, 0, 0, 2}}, 80}};
    struct reading reading = {.outcome = READING_TAKEN};
    size_t before = heap_in_use();

    tcp_info_clear(&reading.info);
    tcp_info_put(&reading.info, TCP_FIELD_state, STATE_ESTABLISHED);
    for (int fd = 1; fd <= CONNECTIONS; fd++) {
        socket_key key = (socket_key)fd;

        tracker_observe(tracker, &(struct observation){OBSERVED_OPEN, .table = 1, .fd = fd,
                                                       .socket = key, .opened.kind = FD_SOCKET});
        tracker_observe(tracker, &(struct observation){OBSERVED_STATE, .socket = key,
                                                       .facts = &facts, .reading = &reading});
    }
    assert_each_took_under(TRACKER_BYTES, before);
    tracker_destroy(tracker);
}

/* Opens every connection and takes turns on it. An odd number leaves a request outstanding. */
static void assert_analysis_takes_under(size_t limit, enum role role, int turns)
{
    struct report_fixture fixture = report_fixture_begin((struct report_config){0});
    bool is_client = role == ROLE_CLIENT;
    size_t before = heap_in_use();
    int64_t now_us = 0;

    for (int64_t conn = 1; conn <= CONNECTIONS; conn++) {
        int64_t port = 30000 + conn % 30000;
        struct fixture_socket socket = {conn, IPV4(10, 0, 0, 2), is_client ? port : 80,
                                        is_client ? 80 : port};

        report_fixture_add(
            &fixture, call_on(is_client ? CLASS_CONNECT : CLASS_ACCEPT, now_us += 20, socket, 0));
        for (int turn = 0; turn < turns; turn++) {
            enum call_class op = (turn % 2 == 0) == is_client ? CLASS_SEND : CLASS_RECV;

            report_fixture_add(&fixture,
                               with_rtt(call_on(op, now_us += 20, socket, 100), 5 + turn % 3));
        }
    }
    /*
     * The first of these ends the answered exchanges, and the second finds their connections idle.
     */
    for (int quiet = 0; quiet < 2; quiet++)
        report_fixture_add(&fixture,
                           call_on(CLASS_ACCEPT, now_us += 3 * US_PER_SECOND,
                                   (struct fixture_socket){.conn = CONNECTIONS + 1 + quiet}, 0));
    assert_each_took_under(limit, before);
    report_fixture_end(&fixture);
}

START_TEST(the_analysis_keeps_an_idle_client_small)
{
    assert_analysis_takes_under(IDLE_BYTES, ROLE_CLIENT, 4);
}

START_TEST(the_analysis_keeps_an_idle_server_small)
{
    assert_analysis_takes_under(IDLE_BYTES, ROLE_SERVER, 4);
}

START_TEST(the_analysis_keeps_a_waiting_client_small)
{
    assert_analysis_takes_under(WAITING_BYTES, ROLE_CLIENT, 3);
}

START_TEST(the_analysis_keeps_a_working_server_small)
{
    assert_analysis_takes_under(WAITING_BYTES, ROLE_SERVER, 3);
}

UNIT_SUITE("memory", the_tracker_keeps_a_connection_small, the_analysis_keeps_an_idle_client_small,
           the_analysis_keeps_an_idle_server_small, the_analysis_keeps_a_waiting_client_small,
           the_analysis_keeps_a_working_server_small)
