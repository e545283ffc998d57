/* That the readers' short ways for usual input give what the general ways do. */
#include "trace/json/scan.h"
#include "trace/json/writer.h"
#include "trace/text/reader.h"
#include "unit.h"

#include <ctype.h>
#include <stdlib.h>

/* A copy with nothing after it, so that a sanitizer sees a read beyond the end. */
static struct scan exact_copy(const char *text, size_t length)
{
    char *copy = memcpy(malloc(MAX(length, 1)), text, length);

    return (struct scan){copy, copy + length};
}

/* Checks every start of the text, with each of its bytes changed to every other. */
static void for_each_variant(const char *text, bool (*holds)(struct scan))
{
    for (size_t length = 1; length <= strlen(text); length++) {
        for (size_t variant = 0; variant < length * (UINT8_MAX + 1); variant++) {
            struct scan copy = exact_copy(text, length);

            ((char *)copy.at)[variant % length] = (char)(variant / length);
            if (!holds(copy))
                ck_abort_msg("%.*s", (int)length, copy.at);
            free((char *)copy.at);
        }
    }
}

static bool time_is_judged_by_its_shape(struct scan text)
{
    const char *shape = TEXT_TIME_SHAPE;
    bool fits = scan_left(&text) >= strlen(shape);

    for (size_t i = 0; fits && shape[i]; i++)
        fits = shape[i] == '0' ? isdigit((uint8_t)text.at[i]) != 0 : text.at[i] == shape[i];
    return starts_with_time(text) == fits;
}

START_TEST(every_byte_of_a_time_counts)
{
    for_each_variant("19:09:50.901239 7", time_is_judged_by_its_shape);
}
END_TEST

struct reading {
    struct scan rest;
    int64_t value;
    bool is_read;
};

static bool agree(const struct reading *quick, const struct reading *general)
{
    return quick->is_read == general->is_read &&
           (!quick->is_read ||
            (quick->value == general->value && quick->rest.at == general->rest.at));
}

static bool numbers_are_read_alike(struct scan text)
{
    struct reading quick = {.rest = text};
    struct reading general = {.rest = text};

    quick.is_read = number_read_int(&quick.rest, &quick.value);
    general.is_read = scan_int(&general.rest, &general.value);
    if (!agree(&quick, &general))
        return false;
    quick.rest = general.rest = text;
    quick.is_read = json_scan_int(&quick.rest, &quick.value);
    general.is_read = json_scan_any_int(&general.rest, &general.value);
    return agree(&quick, &general);
}

static bool times_are_read_alike(struct scan text)
{
    struct reading quick = {.rest = text};
    struct reading general = {.rest = text};

    quick.is_read = number_read_milliseconds(&quick.rest, &quick.value);
    general.is_read =
        number_read_any(&general.rest, 3, &general.value) && scan_literal(&general.rest, "ms");
    if (!agree(&quick, &general))
        return false;
    quick.rest = general.rest = text;
    quick.is_read = number_read_seconds(&quick.rest, &quick.value);
    general.is_read =
        number_read_any(&general.rest, 6, &general.value) && scan_char(&general.rest, '>');
    return agree(&quick, &general);
}

START_TEST(a_number_is_the_same_by_either_way)
{
    for_each_variant("9223372036854775807,", numbers_are_read_alike);
    for_each_variant("1.938ms c", times_are_read_alike);
    for_each_variant("2.900138> ", times_are_read_alike);
}
END_TEST

/* Appends nothing if the line is refused. */
static void add_as_json(struct buffer *out, const char *pairs)
{
    struct buffer line = {0};
    struct text_reader reader;
    struct record record = {0};

    buffer_printf(&line, "10:00:00.000001 7<a> close(5) = 0 %s", pairs);

    struct scan copy = exact_copy(line.data, line.length);
    text_reader_init(&reader);
    if (text_read_line(&reader, copy, &record) == LINE_RECORD)
        json_add_record(&record.event, out);
    text_reader_deinit(&reader);
    record_deinit(&record);
    buffer_deinit(&line);
    free((char *)copy.at);
}

/* What follows rtt is tried in the writer's order, and what comes before it is looked up. */
START_TEST(a_pair_means_the_same_before_and_after_the_rtt)
{
    static const char *const pairs[] = {"fresh",
                                        "fresh=0",
                                        "fresh=2",
                                        "freshly",
                                        "fresh,",
                                        "cwnd",
                                        "cwnd=",
                                        "cwnd=3",
                                        "cwnd=-3",
                                        "cwnd=3x",
                                        "cwnds=3",
                                        "rttvar=4",
                                        "rttvar=14ms",
                                        "state=CLOSE",
                                        "mss=1 cwnd=2",
                                        "cwnd=1 cwnd=2",
                                        "cwnd=1 bytes=2 mss=3",
                                        "total_rto_recoveries=2",
                                        "tcp.cwnd=2"};

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct buffer texts[2] = {{0}};
        struct buffer read[2] = {{0}};

        buffer_printf(&texts[0], "%s rtt=0.038ms", pairs[i]);
        buffer_printf(&texts[1], "rtt=0.038ms %s", pairs[i]);
        for (size_t order = 0; order < 2; order++) {
            add_as_json(&read[order], buffer_string(&texts[order]));
            buffer_deinit(&texts[order]);
        }
        ck_assert_str_eq(buffer_string(&read[1]), buffer_string(&read[0]));
        buffer_deinit(&read[0]);
        buffer_deinit(&read[1]);
    }
}
END_TEST

UNIT_SUITE("readers", every_byte_of_a_time_counts, a_number_is_the_same_by_either_way,
           a_pair_means_the_same_before_and_after_the_rtt)
