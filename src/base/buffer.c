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

void buffer_add_padded(struct buffer *buffer, uint64_t value, size_t width)
{
    char digits[UINT64_DIGITS];
    size_t count = 0;

    do {
        digits[sizeof digits - ++count] = (char)('0' + value % 10);
        value /= 10;
    } while (count < sizeof digits && (value != 0 || count < width));
    buffer_add(buffer, digits + sizeof digits - count, count);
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
    uint64_t unit = 1;

    for (size_t i = 0; i < decimals; i++)
        unit *= 10;
    buffer_add_padded(buffer, magnitude / unit, 1);
    if (decimals == 0)
        return;
    buffer_add_char(buffer, '.');
    buffer_add_padded(buffer, magnitude % unit, decimals);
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
