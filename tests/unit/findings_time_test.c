/* The time budget, and the findings about where a request's time goes. */
#include "findings_fixture.h"
#include "unit.h"

static void expect_of_exchanges(enum role role, int64_t rtt_us, int count, int64_t work_us,
                                const char *kinds, const char *part)
{
    struct findings_fixture fixture = findings_fixture_opened(role, rtt_us);

    findings_fixture_exchanges(&fixture, count, work_us);
    findings_fixture_expect(&fixture, kinds, part);
}

static void expect_no_budget(struct findings_fixture *fixture)
{
    assert_lacks(report_fixture_finish(&fixture->report), "\"budget\"");
    assert_lacks(fixture->report.out->data, "\"finding\"");
    report_fixture_end(&fixture->report);
}

static struct event lookup(int64_t at_us, const char *qtype, int64_t dur_us, int64_t retries)
{
    struct event event = lasting(event_at(EVENT_DNS, at_us), dur_us);

    event.pid = 4121;
    event.name = "api.test";
    event.qtype = qtype;
    event.rcode = "NOERROR";
    event.retries = retries;
    return event;
}

START_TEST(a_clients_budget_adds_up)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, MS(20), REPORT_JSON);

    findings_fixture_add(&fixture, lookup(MS(7), "A", MS(7), 0));
    fixture.now_us = MS(27);
    fixture.socket.conn = 1;

    struct event connected = lasting(findings_fixture_event(&fixture, EVENT_CONNECTED), MS(20));
    connected.host = "api.test";
    findings_fixture_add(&fixture, connected);
    findings_fixture_send(&fixture, 0, 50);
    findings_fixture_receive(&fixture, MS(20 + 300 + 8), 9000, MS(8));
    findings_fixture_receive(&fixture, MS(5), 9000, 0);
    findings_fixture_send(&fixture, MS(1000), 50);
    findings_fixture_receive(&fixture, MS(20), 10, 0);
    findings_fixture_expect(
        &fixture, "",
        "\"total_us\":380000,\"dns_us\":7000,\"connect_us\":20000,\"network_us\":40000,"
        "\"peer_us\":300000,\"unread_us\":8000,\"transfer_us\":5000,\"unknown_us\":0,"
        "\"between_us\":1000000,\"exchanges\":2,\"avg_us\":190000}");
}
END_TEST

START_TEST(a_servers_budget_adds_up)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_SERVER, MS(20), REPORT_JSON);

    findings_fixture_open(&fixture, MS(40));
    findings_fixture_receive(&fixture, MS(4), 50, MS(44));
    findings_fixture_send(&fixture, MS(9), 500);
    findings_fixture_expect(&fixture, "",
                            "\"total_us\":73000,\"accept_queue_us\":40000,\"network_us\":20000,"
                            "\"unread_us\":4000,\"own_us\":9000,");
}
END_TEST

START_TEST(overlapping_exchanges_get_no_budget)
{
    for (int unacked = 0; unacked <= 1; unacked++) {
        struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(30));

        for (int i = 0; i < 10; i++) {
            findings_fixture_send(&fixture, MS(1), 50);
            fixture.now_us += unacked ? MS(90) : MS(2);

            struct event reply = findings_fixture_call(&fixture, CLASS_RECV, 500);
            reply.tcp.unacked = unacked;
            findings_fixture_add(&fixture, reply);
        }
        expect_no_budget(&fixture);
    }
}
END_TEST

START_TEST(missing_evidence_gives_nothing)
{
    enum {
        HIDDEN_CALLS,
        THINNED,
        LOST,
        UNKNOWN_ROLE,
        NO_READINGS,
        CASES
    };

    for (int lack = 0; lack < CASES; lack++) {
        struct findings_fixture fixture =
            findings_fixture_begin(ROLE_CLIENT, lack == NO_READINGS ? 0 : MS(80), REPORT_JSON);
        struct event start = event_at(EVENT_START, 0);

        start.thinned = lack == THINNED;
        start.filters = lack == HIDDEN_CALLS ? "-e connect,sendto,recvfrom,close" : "";
        findings_fixture_add(&fixture, start);
        fixture.socket.conn = 1;
        if (lack != UNKNOWN_ROLE)
            findings_fixture_open(&fixture, 0);
        for (int i = 0; i < 10; i++) {
            findings_fixture_send(&fixture, 0, 50);
            if (lack == LOST)
                findings_fixture_add(&fixture, event_at(EVENT_LOST, fixture.now_us));
            findings_fixture_receive(&fixture, fixture.rtt_us + MS(200), 500, 0);
        }

        struct event closing = findings_fixture_event(&fixture, EVENT_CONN);
        closing.rx_bytes = lack == HIDDEN_CALLS ? 99999 : 5000;
        findings_fixture_add(&fixture, closing);
        expect_no_budget(&fixture);
    }
}
END_TEST

START_TEST(distant_peer)
{
    expect_of_exchanges(ROLE_CLIENT, MS(50), 4, 0, "distant-peer",
                        "\"subject\":\"to 10.0.0.2:80\",\"cost_us\":250000,"
                        "\"evidence\":{\"min_rtt_us\":50000,\"round_trips\":5}");
    expect_of_exchanges(ROLE_SERVER, MS(50), 5, 0, "distant-peer", "from 10.0.0.2 on :80");
    expect_of_exchanges(ROLE_CLIENT, MS(50), 3, 0, "", "");
    expect_of_exchanges(ROLE_CLIENT, MS(49), 40, 0, "", "");
}
END_TEST

START_TEST(a_queue_is_not_distance)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(20));

    for (int i = 0; i < 10; i++) {
        findings_fixture_add(&fixture,
                             with_rtt(findings_fixture_call(&fixture, CLASS_SEND, 50), MS(90)));
        findings_fixture_receive(&fixture, MS(20), 50, 0);
    }
    findings_fixture_expect(&fixture, "", "");
}
END_TEST

START_TEST(slow_peer)
{
    expect_of_exchanges(
        ROLE_CLIENT, MS(10), 3, MS(20), "slow-peer",
        "\"cost_us\":60000,\"evidence\":{\"slow\":3,\"exchanges\":3,\"avg_us\":20000,");
    expect_of_exchanges(ROLE_CLIENT, MS(10), 3, MS(900), "slow-peer", "long poll");
    expect_of_exchanges(ROLE_CLIENT, MS(10), 2, MS(400), "", "");
    expect_of_exchanges(ROLE_CLIENT, MS(10), 1, MS(1000), "slow-peer", "");
    expect_of_exchanges(ROLE_CLIENT, MS(10), 30, MS(19), "", "");
}
END_TEST

START_TEST(findings_are_ranked_by_cost)
{
    expect_of_exchanges(ROLE_CLIENT, MS(80), 9, MS(200), "slow-peer distant-peer", "");
    expect_of_exchanges(ROLE_CLIENT, MS(80), 9, MS(30), "distant-peer slow-peer", "");
}
END_TEST

static void expect_among_quick_replies(int slow, int64_t work_us, const char *kinds)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, 100);

    findings_fixture_exchanges(&fixture, slow, work_us);
    findings_fixture_exchanges(&fixture, 15, MS(21));
    findings_fixture_exchanges(&fixture, 100, 0);
    findings_fixture_expect(&fixture, kinds, "");
}

START_TEST(a_tenth_of_the_replies_can_take_most_of_the_time)
{
    expect_among_quick_replies(15, MS(80), "slow-peer");
    expect_among_quick_replies(15, MS(40), "");
    expect_among_quick_replies(8, MS(80), "");
}
END_TEST

START_TEST(a_few_slow_replies_make_the_tail)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(10));

    findings_fixture_exchanges(&fixture, 5, MS(300));
    for (int i = 0; i < 600; i++) {
        fixture.now_us += MS(15);
        findings_fixture_exchanges(&fixture, 1, 0);
    }
    findings_fixture_expect(&fixture, "slow-peer", "{\"slow\":5,\"exchanges\":605,");
}
END_TEST

START_TEST(a_late_reader_and_think_time_are_not_the_peers_fault)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(10));

    for (int i = 0; i < 10; i++) {
        findings_fixture_send(&fixture, MS(500), 50);
        findings_fixture_receive(&fixture, MS(210), 500, MS(200));
    }
    findings_fixture_expect(&fixture, "", "\"peer_us\":0,\"unread_us\":2000000,");
}
END_TEST

START_TEST(nor_is_a_request_that_was_resent_or_still_queued)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(10));

    for (int i = 0; i < 4; i++) {
        struct event request = findings_fixture_call(&fixture, CLASS_SEND, 900000);

        request.tcp.notsent = 800000;
        findings_fixture_add(&fixture, request);
        fixture.now_us += MS(410);

        struct event reply = findings_fixture_call(&fixture, CLASS_RECV, 50);
        reply.tcp.last_data_sent_us = MS(10);
        findings_fixture_add(&fixture, reply);

        findings_fixture_send(&fixture, 0, 50);
        fixture.retrans++;
        findings_fixture_receive(&fixture, MS(210), 50, 0);
    }
    findings_fixture_expect(&fixture, "", "\"network_us\":880000,\"peer_us\":0,");
}
END_TEST

START_TEST(tls_tickets_do_not_hide_a_slow_peer)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, MS(10), REPORT_JSON);

    for (int i = 0; i < 3; i++) {
        findings_fixture_open(&fixture, 0);
        findings_fixture_send(&fixture, 0, 517);
        findings_fixture_receive(&fixture, MS(10), 3000, 0);
        findings_fixture_send(&fixture, 0, 180);
        findings_fixture_receive(&fixture, MS(10), 570, 0);
        findings_fixture_receive(&fixture, MS(200), 240, 0);
        findings_fixture_send(&fixture, 0, 24);
        findings_fixture_close(&fixture);
    }
    findings_fixture_expect(&fixture, "slow-peer",
                            "{\"slow\":3,\"exchanges\":6,\"avg_us\":200000,");
}
END_TEST

START_TEST(subscribers_are_idle)
{
    for (int messages = 1; messages <= 3; messages++) {
        struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, MS(10), REPORT_JSON);

        for (int i = 0; i < 5; i++) {
            findings_fixture_open(&fixture, 0);
            findings_fixture_exchanges(&fixture, 1, 0);
            for (int j = 0; j < messages; j++)
                findings_fixture_receive(&fixture, MS(700), 40, 0);
            findings_fixture_close(&fixture);
        }
        findings_fixture_expect(&fixture, "", "");
    }
}
END_TEST

START_TEST(slow_self)
{
    expect_of_exchanges(ROLE_SERVER, MS(1), 3, MS(20), "slow-self",
                        "\"subject\":\"serving :80\",\"cost_us\":60000,");
    expect_of_exchanges(ROLE_SERVER, MS(1), 2, MS(400), "", "");
    expect_of_exchanges(ROLE_SERVER, MS(1), 30, MS(19), "", "");
}
END_TEST

/* Each request lies unread for 60 ms, in which the target makes `other_calls` traced calls. */
static void expect_of_unread(int other_calls, const char *kinds, const char *part)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_SERVER, MS(1));
    struct event stop = event_at(EVENT_STOP, MS(1000));

    for (int i = 0; i < 5; i++) {
        for (int j = 1; j <= other_calls; j++) {
            struct event call =
                event_at(EVENT_SYSCALL, fixture.now_us + MS(1) + j * MS(60) / other_calls);

            call.pid = 4121;
            findings_fixture_add(&fixture, lasting(call, 0));
        }
        findings_fixture_receive(&fixture, MS(61), 50, MS(60));
        findings_fixture_send(&fixture, 0, 500);
    }
    stop.stops = INT64_C(4) * 5 * (other_calls + 2);
    stop.held_us = stop.stops * 10;
    findings_fixture_add(&fixture, stop);
    findings_fixture_expect(&fixture, kinds, part);
}

START_TEST(a_blocked_loop_is_the_targets_fault_unless_tracing_blocked_it)
{
    expect_of_unread(0, "slow-self", "\"unread_us\":300000,\"own_us\":0}");
    expect_of_unread(20, "slow-self", "");
    expect_of_unread(600, "", "");
    expect_of_unread(20000, "", "");
}
END_TEST

struct stopping {
    int64_t stops;
    int64_t held_us;
    int64_t cpu_us;
};

static void expect_of_stops(struct stopping stopping, int64_t idle_us, const char *part)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_SERVER, MS(1));

    findings_fixture_exchanges(&fixture, 10, MS(500));
    fixture.now_us += idle_us;

    struct event stop = event_at(EVENT_STOP, fixture.now_us);
    stop.stops = stopping.stops;
    stop.held_us = stopping.held_us;
    stop.cpu_us = stopping.cpu_us;
    stop.dur_us = fixture.now_us;
    findings_fixture_add(&fixture, stop);
    findings_fixture_expect(&fixture, "slow-self", part);
}

START_TEST(stops_at_other_calls_put_own_work_in_doubt)
{
    const char *doubt = "such as reads of files";
    const char *blame = "\"reason\":\"slow-self";

    expect_of_stops((struct stopping){400000, MS(1500), 0}, 0, doubt);
    expect_of_stops((struct stopping){400000, MS(3000), 0}, MS(60000), doubt);
    expect_of_stops((struct stopping){400000, MS(1500), 0}, MS(60000), blame);
    expect_of_stops((struct stopping){100, MS(3000), 0}, 0, blame);
    expect_of_stops((struct stopping){400000, MS(300), 0}, 0, blame);
    expect_of_stops((struct stopping){400000, MS(1000), MS(3500)}, MS(60000), doubt);
    expect_of_stops((struct stopping){4000, MS(10), MS(3500)}, MS(60000), blame);
}
END_TEST

START_TEST(a_proxy_is_not_blamed_for_its_upstream)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_SERVER, MS(1));
    struct fixture_socket front = fixture.socket;
    struct fixture_socket back = {2, IPV4(10, 0, 0, 3), 40001, 5432};

    findings_fixture_add(&fixture, event_on(EVENT_CONNECTED, 0, back));
    for (int i = 0; i < 5; i++) {
        findings_fixture_receive(&fixture, MS(1), 50, 0);
        fixture.socket = back;
        findings_fixture_send(&fixture, MS(1), 50);
        findings_fixture_receive(&fixture, MS(100), 500, 0);
        fixture.socket = front;
        findings_fixture_send(&fixture, MS(1), 500);
    }
    findings_fixture_expect(&fixture, "slow-peer", "\"own_us\":10000,\"upstream_us\":500000,");
}
END_TEST

static void expect_of_lookup(int64_t dur_us, int64_t retries, const char *kinds, const char *part)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, 0, REPORT_JSON);
    struct event call = lasting(event_at(EVENT_FUNC, MS(5000)), dur_us);

    call.name = "getaddrinfo";
    call.arg = "api.test";
    findings_fixture_add(&fixture, lookup(MS(5000), "A", dur_us, retries));
    findings_fixture_add(&fixture, lookup(MS(5000), "AAAA", dur_us, 0));
    findings_fixture_add(&fixture, call);
    findings_fixture_expect(&fixture, kinds, part);
}

START_TEST(slow_dns_counts_a_lookup_once)
{
    expect_of_lookup(MS(100), 0, "slow-dns",
                     "\"subject\":\"looking up api.test\",\"cost_us\":100000,");
    expect_of_lookup(MS(60), 2, "slow-dns", "\"retries\":2");
    expect_of_lookup(MS(60), 1, "", "");
    expect_of_lookup(MS(99), 0, "", "");
}
END_TEST

/*
 * A client whose requests are `writes` pieces, of which the last leaves `tail` bytes for `held_us`.
 */
struct pieces {
    int requests;
    int writes;
    int64_t tail;
    int64_t held_us;
    bool nodelay;
};

static void expect_of_pieces(struct pieces pieces, const char *kinds, const char *part)
{
    struct findings_fixture fixture = findings_fixture_opened(ROLE_CLIENT, MS(5));

    for (int i = 0; i < pieces.requests; i++) {
        struct event call = findings_fixture_call(&fixture, CLASS_SEND, pieces.tail);

        if (pieces.writes > 1)
            findings_fixture_send(&fixture, 0, 40);
        call.nodelay = pieces.nodelay;
        call.tcp.notsent = pieces.tail;
        call.tcp.mss = 1448;
        call.tcp.unacked = 1;
        findings_fixture_add(&fixture, call);
        fixture.now_us += pieces.held_us + MS(5);
        call = findings_fixture_call(&fixture, CLASS_RECV, 50);
        call.tcp.last_data_sent_us = MS(5);
        findings_fixture_add(&fixture, call);
    }
    findings_fixture_expect(&fixture, kinds, part);
}

START_TEST(nagle_delay)
{
    expect_of_pieces((struct pieces){5, 2, 60, MS(30), false}, "nagle-delay",
                     "\"cost_us\":150000,");
    expect_of_pieces((struct pieces){5, 2, 60, MS(200), false}, "nagle-delay", "\"avg_us\":200000");
    expect_of_pieces((struct pieces){4, 2, 60, MS(40), false}, "", "");
    expect_of_pieces((struct pieces){9, 2, 60, MS(29), false}, "", "");
    expect_of_pieces((struct pieces){9, 2, 60, MS(40), true}, "", "");
    expect_of_pieces((struct pieces){9, 1, 60, MS(40), false}, "", "");
    expect_of_pieces((struct pieces){9, 2, 9000, MS(40), false}, "", "");
}
END_TEST

static const char *tell_of_five_slow_peers(struct findings_fixture *fixture)
{
    for (int i = 1; i <= 5; i++) {
        fixture->socket.remote++;
        fixture->socket.conn++;

        struct event connected = findings_fixture_event(fixture, EVENT_CONNECTED);
        connected.host = "<b>\033[2J";
        findings_fixture_add(fixture, connected);
        findings_fixture_exchanges(fixture, 3, MS(100) * i);
    }
    return report_fixture_finish(&fixture->report);
}

START_TEST(text_ends_with_them_and_explains_a_kind_once)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, MS(1), REPORT_TEXT);
    const char *text = tell_of_five_slow_peers(&fixture);

    assert_has(text,
               "[2J)\n\nFindings (causes first, then by cost)\n  1. slow-peer to 10.0.0.7:80 (");
    assert_has(text, ": cost 900ms, 99% (and 2 more like it)\n     3 of 3 replies came late");
    assert_lacks(text, "\033");
    assert_lacks(strstr(text, "Time budget"), "usecs");
    assert_lacks(text, "Worst connections");
    ck_assert_uint_eq(count_occurrences(text, "     Try: "), 1);
    report_fixture_end(&fixture.report);
}
END_TEST

START_TEST(the_page_opens_with_them)
{
    struct findings_fixture fixture = findings_fixture_begin(ROLE_CLIENT, MS(1), REPORT_HTML);
    const char *page = tell_of_five_slow_peers(&fixture);

    assert_has(page, "<main>\n<section class=\"wide findings\">");
    assert_has(page, "<code>slow-peer</code> to 10.0.0.7:80 (&#60;b&#62;");
    report_fixture_end(&fixture.report);
}
END_TEST

UNIT_SUITE("findings: time", a_clients_budget_adds_up, a_servers_budget_adds_up,
           overlapping_exchanges_get_no_budget, missing_evidence_gives_nothing, distant_peer,
           a_queue_is_not_distance, slow_peer, findings_are_ranked_by_cost,
           a_few_slow_replies_make_the_tail, a_tenth_of_the_replies_can_take_most_of_the_time,
           a_late_reader_and_think_time_are_not_the_peers_fault,
           nor_is_a_request_that_was_resent_or_still_queued, tls_tickets_do_not_hide_a_slow_peer,
           subscribers_are_idle, slow_self, stops_at_other_calls_put_own_work_in_doubt,
           a_blocked_loop_is_the_targets_fault_unless_tracing_blocked_it,
           a_proxy_is_not_blamed_for_its_upstream, slow_dns_counts_a_lookup_once, nagle_delay,
           text_ends_with_them_and_explains_a_kind_once, the_page_opens_with_them)
