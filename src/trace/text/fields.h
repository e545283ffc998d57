/* Reads single values of a text trace, and the key=value pairs that end its lines. */
#pragma once

#include "trace/numbers.h"
#include "trace/text/heads.h"
#include "trace/text/syntax.h"

struct text_reader {
    struct field_index event_keys;
    struct field_index tcp_keys;
    struct heads heads;
    struct buffer scratch;

    /* About the latest line. */
    bool has_date;         /* if not, the event's ts_us is only its time of day */
    int64_t frames_wanted; /* lines of stack that follow it */
};

struct text_parse {
    struct text_reader *reader;
    struct record *record;
    struct event *event;
    struct scan scan;
    struct scan head; /* as from head_of() */
};

/* Reads the value of one of the event's fields, spelled as it is in a pair. */
#define READ_FIELD(parse, member) text_read_field(parse, FIELD_##member)
MUST_CHECK bool text_read_field(struct text_parse *parse, enum field_id id);

/* Most of a line's fixed part is numbers, which need no look at the table of fields. */
#define READ_NUMBER(parse, member) \
    (EVENT_MARK((parse)->event, member), number_read_int(&(parse)->scan, &(parse)->event->member))

MUST_CHECK static inline bool text_read_bare_word(struct scan *scan, struct scan *word)
{
    struct scan rest = *scan;

    while (!scan_done(&rest) && is_word_char(*rest.at))
        rest.at++;
    *word = (struct scan){scan->at, rest.at};
    scan->at = rest.at;
    return !scan_done(word);
}

/* Bare, or in quotes. `word` lasts until the next is read. */
MUST_CHECK bool text_read_word(struct text_parse *parse, struct scan *word);

/* Undoes the escapes in `text`, which then lasts until the next word is read. */
MUST_CHECK bool text_unescape(struct text_parse *parse, struct scan *text);

/* Reads to the end of the line. */
MUST_CHECK bool text_read_pairs(struct text_parse *parse);
