#include "trace/lines.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANK_BLOCK 240 /* a multiple of the lengths that blank lines have */
#define KEPT_OF_LONG_LINE (LINE_LIMIT / 16)

/* Such a line probably never ends, as in /dev/zero. */
#define ENDLESS_LINE (INT64_C(1) << 30)

void lines_init(struct lines *lines, int fd, const char *name)
{
    *lines = (struct lines){.input = input_create(fd, name), .name = name};
    buffer_reserve(&lines->text, 1);
}

void lines_deinit(struct lines *lines)
{
    input_destroy(lines->input);
    buffer_deinit(&lines->text);
    buffer_deinit(&lines->scratch);
    buffer_deinit(&lines->unwrapped);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_deinit(&lines->parts[i]);
}

struct scan lines_ahead(const struct lines *lines)
{
    return (struct scan){lines->text.data + lines->next, lines->text.data + lines->text.length};
}

static bool read_more(struct lines *lines, struct error *error)
{
    struct buffer *text = &lines->text;

    text->length -= lines->next;
    memmove(text->data, text->data + lines->next, text->length);
    lines->no_newline -= lines->next;
    lines->no_return -= MIN(lines->no_return, lines->next);
    lines->next = 0;

    size_t before = text->length;
    bool done = input_read(lines->input, text, error);
    lines->ended = text->length == before;
    return done;
}

/* The line ends in a block that is all white space, or else -1. It looks at one byte more. */
static int line_ends_if_blank(const char *block)
{
    int ends = 0;

    for (size_t i = 0; i < BLANK_BLOCK; i++) {
        if (block[i] != '\n' && block[i] != '\r' && block[i] != ' ' && block[i] != '\t')
            return -1;
        ends += block[i] == '\n' || (block[i] == '\r' && block[i + 1] != '\n');
    }
    return ends;
}

/* A megabyte of gzip can hold a billion blank lines, but only by repeating itself. */
static void skip_blank_blocks(struct lines *lines)
{
    int ends = -1;

    for (; lines->text.length - lines->next > BLANK_BLOCK; lines->next += BLANK_BLOCK) {
        const char *block = lines->text.data + lines->next;

        if (ends < 0 || memcmp(block - BLANK_BLOCK, block, BLANK_BLOCK + 1) != 0)
            ends = line_ends_if_blank(block);
        if (ends < 0)
            return;
        lines->number += ends;
    }
}

/* The position of the first newline or carriage return, or else the end of what has been read. */
static size_t find_line_end(struct lines *lines)
{
    const char *text = lines->text.data;
    size_t length = lines->text.length;

    if (lines->after_return && lines->next < length) {
        lines->next += text[lines->next] == '\n';
        lines->after_return = false;
    }
    if (lines->next < length && text[lines->next] <= ' ')
        skip_blank_blocks(lines);

    size_t from = MAX(lines->no_newline, lines->next);
    const char *end = memchr(text + from, '\n', length - from);
    lines->no_newline = end ? (size_t)(end - text) : length;

    /*
     * Most files have no carriage return, so one search serves all the lines that have been read.
     */
    lines->no_return = MAX(lines->no_return, lines->next);
    if (lines->no_return < lines->no_newline) {
        end = memchr(text + lines->no_return, '\r', length - lines->no_return);
        lines->no_return = end ? (size_t)(end - text) : length;
    }
    return MIN(lines->no_return, lines->no_newline);
}

/* Removes each ESC [ ... sequence, and returns the new end. */
static char *strip_colours(char *text, char *end)
{
    char *kept = memchr(text, '\033', (size_t)(end - text));

    if (!kept)
        return end;
    for (const char *at = kept; at < end; at++) {
        if (*at != '\033' || end - at < 2 || at[1] != '[') {
            *kept++ = *at;
            continue;
        }
        at++;
        while (at + 1 < end && (*++at < '@' || *at > '~'))
            ;
    }
    return kept;
}

static bool is_padding(char byte)
{
    /* A log that was emptied while open starts with NULs, and DOS ended files with ^Z. */
    return byte == ' ' || byte == '\t' || byte == '\0' || byte == '\032';
}

static struct scan tidy(char *text, char *end)
{
    struct scan line = {text, strip_colours(text, end)};

    while (scan_literal(&line, BYTE_ORDER_MARK))
        ;
    while (!scan_done(&line) && is_padding(*line.at))
        line.at++;
    while (!scan_done(&line) && is_padding(line.end[-1]))
        line.end--;
    return line;
}

/* Reads until a line has its end in `text`, or the file ends. Returns false on failure. */
static bool read_to_line_end(struct lines *lines, size_t *end, struct error *error)
{
    for (int64_t dropped = 0;;) {
        *end = find_line_end(lines);
        if (*end < lines->text.length || lines->ended)
            return true;
        if (*end - lines->next > LINE_LIMIT) {
            dropped += (int64_t)(*end - lines->next - KEPT_OF_LONG_LINE);
            lines->next = *end - KEPT_OF_LONG_LINE;
        }
        if (dropped > ENDLESS_LINE)
            return fail(error, "%s: line %lld is over 1 MiB long, and has no end within 1 GiB",
                        lines->name, (long long)lines->number + 1);
        if (!read_more(lines, error))
            return false;
    }
}

/* Leaves the line untidied. */
static enum read_result next_of_file(struct lines *lines, struct error *error)
{
    size_t end = 0;

    if (!read_to_line_end(lines, &end, error))
        return READ_FAILED;
    if (lines->next == lines->text.length)
        return READ_END;

    lines->unterminated = end == lines->text.length;
    lines->after_return = !lines->unterminated && lines->text.data[end] == '\r';
    lines->line = (struct scan){lines->text.data + lines->next, lines->text.data + end};
    lines->number++;
    lines->next = end + !lines->unterminated;
    return READ_ONE;
}

static void complete_parts(struct lines *lines, struct buffer *parts)
{
    struct buffer spare = lines->unwrapped;

    lines->unwrapped = *parts;
    lines->unwrapped_next = 0;
    *parts = spare;
    parts->length = 0;
}

static void unwrap(struct lines *lines, const struct envelope *envelope)
{
    struct buffer *parts = &lines->parts[envelope->stream];

    if (parts->length > LINE_LIMIT) {
        memmove(parts->data, parts->data + parts->length - KEPT_OF_LONG_LINE, KEPT_OF_LONG_LINE);
        parts->length = KEPT_OF_LONG_LINE;
    }
    buffer_add(parts, envelope->text.at, scan_left(&envelope->text));
    if (envelope->continues)
        return;
    buffer_add_char(parts, '\n');
    complete_parts(lines, parts);
}

/* At the end of the file: gives out a line whose last part never came. */
static bool unwrap_leftover(struct lines *lines)
{
    for (size_t i = 0; i < STREAM_COUNT; i++) {
        if (lines->parts[i].length > 0) {
            complete_parts(lines, &lines->parts[i]);
            return true;
        }
    }
    return false;
}

static void next_unwrapped(struct lines *lines)
{
    char *text = lines->unwrapped.data;
    size_t start = lines->unwrapped_next;
    size_t end = start;

    while (end < lines->unwrapped.length && text[end] != '\n' && text[end] != '\r')
        end++;
    lines->unterminated = end == lines->unwrapped.length;
    lines->unwrapped_next = end + 1;
    lines->line = tidy(text + start, text + end);
}

enum read_result lines_next(struct lines *lines, struct error *error)
{
    while (lines->unwrapped_next >= lines->unwrapped.length) {
        enum read_result result = next_of_file(lines, error);
        struct envelope envelope;

        if (result == READ_END && unwrap_leftover(lines))
            break;
        if (result != READ_ONE)
            return result;

        /* Tidying would take the spaces off the end of a part. */
        struct scan raw = lines->line;
        scan_literal(&raw, BYTE_ORDER_MARK);
        if (!envelope_open(raw, &lines->scratch, &envelope)) {
            lines->line = tidy((char *)raw.at, (char *)raw.end);
            return READ_ONE;
        }
        unwrap(lines, &envelope);
    }
    next_unwrapped(lines);
    return READ_ONE;
}
