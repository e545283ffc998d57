/*
 * How the text writer spells single values.
 *
 * A line is written through a cursor, `at`, into room at the end of a buffer. Each text_put_
 * function returns the cursor after what it wrote. One that takes the buffer too can write any
 * amount, and renews the room if it wrote more than a short word. buffer_end_at() ends the line.
 */
#pragma once

#include "base/bytes.h"
#include "base/clock.h"
#include "base/digits.h"
#include "trace/text/keys.h"

#define TEXT_PAIR_ROOM (TEXT_KEY_ROOM + sizeof "=-.ms" + DIGITS_MAX)

/* A line up to its pairs, with every number, address and indent at its longest, is under 500. */
#define TEXT_FIXED_ROOM 640

/* The pairs before which the room is not renewed: those up to conn, one more, and TCP's. */
#define TEXT_PAIRS_IN_ROOM ((size_t)FIELD_conn + 2 + TCP_FIELD_COUNT)

/* Buffers double, so a round size wastes least. */
#define TEXT_CURSOR_ROOM roundup(TEXT_FIXED_ROOM + TEXT_PAIRS_IN_ROOM * TEXT_PAIR_ROOM, 1024UL)

static inline char *text_cursor(struct buffer *out)
{
    return buffer_reserve(out, TEXT_CURSOR_ROOM);
}

static inline char *text_renew_room(struct buffer *out, char *at)
{
    buffer_end_at(out, at);
    return text_cursor(out);
}

/* In quotes only if it needs them. */
char *text_put_word(struct buffer *out, char *at, const char *text);
char *text_put_quoted(struct buffer *out, char *at, const char *text, size_t length);
char *text_put_any_int(char *at, int64_t value);
char *text_put_any_milliseconds(char *at, int64_t time_us);

static inline char *text_put_int(char *at, int64_t value)
{
    if (value < 0 || value >= 10)
        return text_put_any_int(at, value);
    return digits_put_short(at, (uint32_t)value, 1);
}

/* To the microsecond, unless they are whole, as the kernel counts many times. */
static inline char *text_put_milliseconds(char *at, int64_t time_us)
{
    if (time_us <= 0 || time_us >= US_PER_MS)
        return text_put_any_milliseconds(at, time_us);
    return bytes_put(digits_put_short(bytes_put(at, "0."), (uint32_t)time_us, 3), "ms");
}

/* With six decimals. */
static inline char *text_put_seconds(char *at, int64_t time_us)
{
    uint64_t magnitude = 0;

    at = digits_put_sign(at, time_us, &magnitude);
    if (magnitude < US_PER_SECOND)
        return digits_put_short(bytes_put(at, "0."), (uint32_t)magnitude, 6);
    at = text_put_int(at, (int64_t)(magnitude / US_PER_SECOND));
    return digits_put_last(bytes_put(at, "."), magnitude, 6);
}

/* A value that is no number and no flag. */
char *text_put_other_value(struct buffer *out, char *at, const struct field *field,
                           const void *value);

/* What follows a key: "=value", or nothing for a flag that is set. `key` is that of `field`. */
static ALWAYS_INLINE char *text_put_assignment(struct buffer *out, char *at,
                                               const struct text_key *key,
                                               const struct field *field, const void *record)
{
    const void *value = (const char *)record + key->offset;

    if (key->kind == KIND_FLAG)
        return *(const bool *)value ? at : bytes_put(at, "=0");
    *at++ = '=';
    if (key->kind == KIND_INT)
        return text_put_int(at, *(const int64_t *)value);
    if (key->kind == KIND_MICROS)
        return text_put_milliseconds(at, *(const int64_t *)value);
    return text_put_other_value(out, at, field, value);
}

/* The same, after a space and the key. */
static ALWAYS_INLINE char *text_put_pair(struct buffer *out, char *at, const struct text_key *key,
                                         const struct field *field, const void *record)
{
    return text_put_assignment(out, bytes_copy(at, key->text, key->length), key, field, record);
}

/* Zero, false or empty: what a line may leave out. */
static ALWAYS_INLINE bool text_value_is_zero(const struct text_key *key, const void *record)
{
    const void *value = (const char *)record + key->offset;

    if (key->kind == KIND_INT || key->kind == KIND_MICROS)
        return *(const int64_t *)value == 0;
    if (key->kind == KIND_FLAG)
        return !*(const bool *)value;
    if (key->kind == KIND_LIST)
        return ((const struct text_list *)value)->count == 0;
    return key->kind == KIND_STACK && ((const struct stack *)value)->count == 0;
}

/* Appends a whole line. */
void text_add_frame(struct buffer *out, const struct frame *frame);
