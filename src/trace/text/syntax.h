/*
 * What the writer and the reader of text traces must agree on: which text needs no quotes, and
 * which values a line leaves out because the rest of it implies them. Keys are in keys.h.
 */
#pragma once

#include "event/event.h"
#include "event/timestamp.h"
#include "trace/numbers.h"

#define TEXT_MARK "# tcptrace "
#define TEXT_REPORT_MARK "=== tcptrace "
#define TEXT_FRAME_MARK " > "
#define TEXT_TIME_SHAPE "00:00:00.000000 "
#define TEXT_INDENT "| "
#define TEXT_ENTER "-> "
#define TEXT_LEAVE "<- "

/* On a conn record, this marks the TCP fields whose names the record has for itself. */
#define TEXT_TCP_PREFIX "tcp."

extern const bool word_chars[UINT8_MAX + 1];

/* Text made of these alone is written without quotes. */
static inline bool is_word_char(char character)
{
    return word_chars[(uint8_t)character];
}

/* How every line but a header's begins. */
static inline bool starts_with_time(struct scan line)
{
    return scan_left(&line) >= strlen(TEXT_TIME_SHAPE) &&
           number_has_shape(line.at, TEXT_TIME_SHAPE) &&
           number_has_shape(line.at + 8, &TEXT_TIME_SHAPE[8]);
}

/*
 * When a line's time of day is read: the first such time from an hour before the previous line's.
 * Where that would be wrong, the writer first gives the date.
 */
static inline int64_t implied_ts_us(int64_t previous_us, int64_t time_us, int64_t utc_offset_s)
{
    int64_t earliest_us = previous_us - US_PER_HOUR;
    int64_t ahead_us = time_us - time_of_day_us(earliest_us, utc_offset_s);

    return earliest_us + (ahead_us < 0 ? ahead_us + US_PER_DAY : ahead_us);
}

/* Gives a parsed call the id that its name stands for, and that call's class unless it has one. */
void imply_call(struct event *event);

/* Whether `ret` counts as `bytes` unless the line says otherwise. */
static inline bool ret_implies_bytes(const struct event *event)
{
    return event->type == EVENT_SYSCALL && EVENT_HAS(event, ret) && event->ret >= 0 &&
           (event->op == CLASS_SEND || event->op == CLASS_RECV);
}

/* A word that needs no quotes, padded so that every copy of one is of the same size. */
struct text_label {
    char text[23];
    uint8_t length;
};

#define TEXT_LABEL(word)       \
    {                          \
        word, sizeof(word) - 1 \
    }

static inline char *text_put_label(char *at, const struct text_label *label)
{
    memcpy(at, label, sizeof *label);
    return at + label->length;
}

/* As strace names the protocols, and marks a Unix stream socket. */
static const struct text_label protocol_labels[] = {[PROTO_TCP] = TEXT_LABEL("TCP"),
                                                    [PROTO_UDP] = TEXT_LABEL("UDP"),
                                                    [PROTO_UNIX] = TEXT_LABEL("UNIX")};
#define TEXT_STREAM_LABEL "-STREAM"
