#include "base/buffer.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define UINT64_DIGITS 20

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    buffer->capacity = MAX(MAX(buffer->length + extra, buffer->capacity * 2), 64);
    buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
}

static size_t count_digits(uint64_t value)
{
    size_t count = 1;

    for (uint64_t limit = 10; count < UINT64_DIGITS && value >= limit; limit *= 10)
        count++;
    return count;
}

/* Writes the last `count` digits in place, two at a time, and returns the rest of the value. */
static inline uint64_t put_digits(char *text, size_t count, uint64_t value)
{
    for (; count >= 2; count -= 2, value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        text[count - 2] = (char)('0' + pair / 10);
        text[count - 1] = (char)('0' + pair % 10);
    }
    if (count == 0)
        return value;
    text[0] = (char)('0' + value % 10);
    return value / 10;
}

void buffer_add_padded(struct buffer *buffer, uint64_t value, size_t width)
{
    size_t count = count_digits(value);

    count = MAX(count, width);
    put_digits(buffer_reserve(buffer, count), count, value);
    buffer->length += count;
}

/* Writes the sign, and returns what is left to write. */
static uint64_t add_sign(struct buffer *buffer, int64_t value)
{
    if (value >= 0)
        return (uint64_t)value;
    buffer_add_char(buffer, '-');
    return -(uint64_t)value;
}

void buffer_add_int(struct buffer *buffer, int64_t value)
{
    buffer_add_padded(buffer, add_sign(buffer, value), 1);
}

void buffer_add_fixed(struct buffer *buffer, int64_t value, size_t decimals)
{
    uint64_t magnitude = add_sign(buffer, value);
    size_t digits = count_digits(magnitude);
    size_t whole = digits > decimals ? digits - decimals : 1;
    char *text = buffer_reserve(buffer, whole + 1 + decimals);

    text[whole] = '.';
    put_digits(text, whole, put_digits(text + whole + 1, decimals, magnitude));
    buffer->length += decimals > 0 ? whole + 1 + decimals : whole;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length <= 0)
        return;

    size_t room = (size_t)length + 1;
    va_start(args, format);
    (void)vsnprintf(buffer_reserve(buffer, room), room, format, args);
    va_end(args);
    buffer->length += (size_t)length;
}

const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
