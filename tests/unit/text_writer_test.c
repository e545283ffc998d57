/* That what the text writer remembers never shows, and that no line outgrows its room. */
#include "base/alloc.h"
#include "event/calls.h"
#include "trace/text/phrases.h"
#include "trace/text/values.h"
#include "trace/writer.h"
#include "unit.h"

#include <inttypes.h>

/* 2026-12-25 10:00:00 UTC */
#define TEN_O_CLOCK_US INT64_C(1798192800000000)

static struct ip_address address(const char *text)
{
    struct ip_address parsed;

    ck_assert(ip_address_parse(&parsed, text, strlen(text)));
    return parsed;
}

static struct event plain_call(void)
{
    struct event event = {.type = EVENT_SYSCALL, .call = CALL_read, .ts_us = TEN_O_CLOCK_US};

    EVENT_SET(&event, pid, 7);
    EVENT_SET(&event, tid, 8);
    EVENT_SET(&event, comm, "redis");
    EVENT_SET(&event, name, call_table[CALL_read].name);
    EVENT_SET(&event, fd, 5);
    EVENT_SET(&event, proto, PROTO_TCP);
    EVENT_SET(&event, laddr, address("10.0.0.1"));
    EVENT_SET(&event, lport, 80);
    EVENT_SET(&event, raddr, address("10.0.0.2"));
    EVENT_SET(&event, rport, 9);
    return event;
}

/* Compares with a writer that has told its reader the same, and remembers nothing. */
static void assert_as_if_new(struct writer *writer, const struct event *event)
{
    struct writer new = {.utc_offset_s = writer->utc_offset_s, .previous_us = writer->previous_us};
    struct buffer wanted = {0};
    struct buffer got = {0};

    writer_add(&new, event, &wanted);
    writer_add(writer, event, &got);
    ck_assert_str_eq(buffer_string(&got), buffer_string(&wanted));
    buffer_deinit(&wanted);
    buffer_deinit(&got);
}

START_TEST(a_phrase_is_not_used_once_its_source_has_changed)
{
    struct writer writer = {.phrases = phrases_create()};
    struct event plain = plain_call();
    struct event changed[16];
    struct event *next = changed;

    for (size_t i = 0; i < COUNT_OF(changed); i++)
        changed[i] = plain;
    next++->pid = 8;
    next++->comm = "redis2";
    next++->comm = "redi";
    next++->comm = "a name too long to be kept";
    next++->comm = "<<<<<<<<<<<<<<<";
    next++->proto = PROTO_UDP;
    next++->proto = PROTO_UNIX;
    next++->laddr = address("10.0.0.3");
    next++->raddr = address("10.0.0.3");
    next++->raddr = address("a00:2::");
    EVENT_UNMARK(next++, tid);
    EVENT_UNMARK(next++, comm);
    EVENT_UNMARK(next++, laddr);
    EVENT_UNMARK(next++, lport);
    EVENT_UNMARK(next++, raddr);
    EVENT_UNMARK(next, rport);
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        assert_as_if_new(&writer, &plain);
        assert_as_if_new(&writer, &changed[i]);
        assert_as_if_new(&writer, &changed[i]);
    }
    phrases_destroy(writer.phrases);
}
END_TEST

START_TEST(phrases_that_share_a_slot_are_told_apart)
{
    struct writer writer = {.phrases = phrases_create()};
    struct event event = plain_call();

    for (int64_t i = 0; i < 4000; i++) {
        event.tid = i;
        event.lport = i % 2 ? i : 80;
        event.rport = i % 2 ? 80 : i;
        assert_as_if_new(&writer, &event);
    }
    phrases_destroy(writer.phrases);
}
END_TEST

START_TEST(hundreds_of_connections_are_mostly_remembered)
{
    struct phrases *phrases = phrases_create();
    struct event event = plain_call();
    char text[PHRASE_ROOM] = "TCP";
    int recalled = 0;

    for (event.rport = 40000; event.rport < 40600; event.rport += 2)
        phrases_keep_socket(phrases, &event, text, text + strlen(text));
    for (event.rport = 40000; event.rport < 40600; event.rport += 2)
        recalled += phrases_recall_socket(phrases, &event, text) != NULL;
    ck_assert_int_ge(recalled, 240);
    phrases_destroy(phrases);
}
END_TEST

START_TEST(the_second_is_not_used_once_it_is_wrong)
{
    static const int64_t steps_us[] = {0, 999999, 1, -1, -999999, -1, US_PER_DAY, -US_PER_DAY};
    struct writer writer = {0};
    struct event event = plain_call();
    struct event start = {.type = EVENT_START, .ts_us = TEN_O_CLOCK_US - 1, .utc_offset_s = 3601};

    for (size_t i = 0; i < COUNT_OF(steps_us); i++) {
        event.ts_us += steps_us[i];
        assert_as_if_new(&writer, &event);
    }
    writer_forget(&writer);
    assert_as_if_new(&writer, &event);
    assert_as_if_new(&writer, &start);
    assert_as_if_new(&writer, &event);
    writer_set_zone(&writer, 0);
    assert_as_if_new(&writer, &event);
}
END_TEST

static void set_longest(const struct field *field, void *record, const char *text)
{
    void *place = field_place(field, record);

    if (field->kind == KIND_INT || field->kind == KIND_MICROS)
        *(int64_t *)place = INT64_MIN;
    else if (field->kind == KIND_TEXT)
        *(const char **)place = text;
    else if (field->kind == KIND_ADDRESS)
        *(struct ip_address *)place = address("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff");
}

static struct event longest_event(const char *text)
{
    struct event event = {.ts_us = TEN_O_CLOCK_US};

    for (enum field_id id = 0; id < FIELD_COUNT; id++) {
        field_set_add(&event.present, id);
        set_longest(&event_fields[id], &event, text);
    }
    for (enum tcp_field_id id = 0; id < TCP_FIELD_COUNT; id++) {
        event.tcp.present |= TCP_BIT(id);
        set_longest(&tcp_fields[id], &event.tcp, text);
    }
    EVENT_UNMARK(&event, data);
    event.tid = INT64_MIN + 1;
    event.lport = event.rport = UINT16_MAX;
    event.depth = 32;
    return event;
}

/* The room may run out anywhere in the line. A sanitizer sees what is written beyond it. */
static void assert_fits(const struct event *event)
{
    struct writer writer = {.colour = true, .zeros = true, .flow = true};
    struct buffer wanted = {0};

    writer.previous_us = event->ts_us;
    writer_add(&writer, event, &wanted);
    buffer_string(&wanted);
    for (size_t spare = 1; spare < wanted.length; spare += 61) {
        struct buffer out = {.capacity = TEXT_CURSOR_ROOM + spare};

        out.data = xcalloc(out.capacity, 1);
        writer_add(&writer, event, &out);
        ck_assert(out.length <= out.capacity && strcmp(buffer_string(&out), wanted.data) == 0);
        buffer_deinit(&out);
    }
    buffer_deinit(&wanted);
}

START_TEST(the_longest_lines_have_room)
{
    static const size_t lengths[] = {23, 24, 25, 300};

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        char text[301] = "";
        struct event event = longest_event(memset(text, 'A', lengths[i]));

        for (event.type = EVENT_STOP; event.type <= EVENT_LOST; event.type++)
            assert_fits(&event);
    }
}
END_TEST

static void assert_spelled_as_by_printf(int64_t value)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    const char *sign = value < 0 ? "-" : "";
    struct buffer wanted = {0};
    char text[3 * TEXT_PAIR_ROOM];

    buffer_printf(&wanted, "%" PRId64 " %s%" PRIu64 ".%06" PRIu64 " %s%" PRIu64, value, sign,
                  magnitude / 1000000, magnitude % 1000000, sign, magnitude / 1000);
    if (magnitude % 1000 != 0)
        buffer_printf(&wanted, ".%03" PRIu64, magnitude % 1000);
    buffer_add_string(&wanted, "ms");

    char *at = bytes_put(text_put_int(text, value), " ");
    *text_put_milliseconds(bytes_put(text_put_seconds(at, value), " "), value) = '\0';
    ck_assert_str_eq(text, buffer_string(&wanted));
    buffer_deinit(&wanted);
}

START_TEST(numbers_are_right_at_each_change_of_length)
{
    for (uint64_t power = 1; power <= INT64_MAX; power *= 10) {
        for (int64_t step = -1; step <= 1; step++) {
            assert_spelled_as_by_printf((int64_t)power + step);
            assert_spelled_as_by_printf(-(int64_t)power + step);
        }
    }
    assert_spelled_as_by_printf(INT64_MAX);
    assert_spelled_as_by_printf(INT64_MIN);
}
END_TEST

UNIT_SUITE("text_writer", a_phrase_is_not_used_once_its_source_has_changed,
           phrases_that_share_a_slot_are_told_apart, hundreds_of_connections_are_mostly_remembered,
           the_second_is_not_used_once_it_is_wrong, the_longest_lines_have_room,
           numbers_are_right_at_each_change_of_length)
