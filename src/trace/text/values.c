#include "trace/text/values.h"

#include "base/text.h"
#include "trace/text/syntax.h"

/* The longest that is written at the cursor, and so in the room of a number. */
#define SHORT_WORD 24
_Static_assert(TEXT_KEY_ROOM + sizeof "=" + SHORT_WORD <= TEXT_PAIR_ROOM, "a pair needs more room");

static void add_quoted(struct buffer *out, const char *text, size_t length)
{
    buffer_add_char(out, '"');
    text_add_escaped(out, text, length, "\"");
    buffer_add_char(out, '"');
}

static void add_word(struct buffer *out, const char *text)
{
    size_t length = 0;

    while (is_word_char(text[length]))
        length++;
    if (length > 0 && text[length] == '\0')
        buffer_add(out, text, length);
    else
        add_quoted(out, text, strlen(text));
}

char *text_put_word(struct buffer *out, char *at, const char *text)
{
    size_t length = 0;

    for (; length < SHORT_WORD && is_word_char(text[length]); length++)
        at[length] = text[length];
    if (length > 0 && text[length] == '\0')
        return at + length;
    buffer_end_at(out, at);
    add_word(out, text);
    return text_cursor(out);
}

char *text_put_quoted(struct buffer *out, char *at, const char *text, size_t length)
{
    buffer_end_at(out, at);
    add_quoted(out, text, length);
    return text_cursor(out);
}

char *text_put_any_int(char *at, int64_t value)
{
    return digits_put_signed(at, value);
}

char *text_put_any_milliseconds(char *at, int64_t time_us)
{
    uint64_t magnitude = 0;

    at = digits_put_sign(at, time_us, &magnitude);
    at = digits_put(at, magnitude / US_PER_MS);
    if (magnitude % US_PER_MS != 0) {
        *at++ = '.';
        at = digits_put_short(at, (uint32_t)(magnitude % US_PER_MS), 3);
    }
    return bytes_put(at, "ms");
}

static void add_list(struct buffer *out, const struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        add_word(out, list->items[i]);
    }
}

char *text_put_other_value(struct buffer *out, char *at, const struct field *field,
                           const void *value)
{
    const struct bytes *bytes = value;

    if (field->kind == KIND_TEXT)
        return text_put_word(out, at, *(const char *const *)value);
    if (field->kind == KIND_BYTES)
        return text_put_quoted(out, at, (const char *)bytes->data, bytes->length);
    if (field->kind == KIND_STACK)
        return text_put_int(at, (int64_t)((const struct stack *)value)->count);

    buffer_end_at(out, at);
    if (field->kind == KIND_ADDRESS)
        ip_address_format(out, value);
    else if (field->kind == KIND_LIST)
        add_list(out, value);
    else
        field_add_enum(out, field, *(const int *)value);
    return text_cursor(out);
}

static void add_hex(struct buffer *out, uint64_t value)
{
    int shift = 60;

    while (shift > 0 && value >> shift == 0)
        shift -= 4;
    for (; shift >= 0; shift -= 4)
        buffer_add_char(out, "0123456789abcdef"[value >> shift & 0xf]);
}

static void add_word_or_unknown(struct buffer *out, const char *text)
{
    if (text)
        add_word(out, text);
    else
        buffer_add_char(out, '?');
}

void text_add_frame(struct buffer *out, const struct frame *frame)
{
    buffer_add_string(out, TEXT_FRAME_MARK);
    add_word_or_unknown(out, frame->symbol);
    if (frame->file || frame->line != 0) {
        buffer_add_string(out, " at ");
        add_word_or_unknown(out, frame->file);
        buffer_add_char(out, ':');
        buffer_add_int(out, frame->line);
    }
    if (frame->object) {
        buffer_add_string(out, " in ");
        add_word(out, frame->object);
    }
    buffer_add_string(out, " [0x");
    add_hex(out, frame->offset);
    buffer_add_string(out, "]\n");
}
