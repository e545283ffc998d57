/*
 * Writes decimal numbers into room that the caller has made, with no NUL. Each function returns the
 * end of what it wrote. They are inline, as a line of a trace has some twenty numbers.
 */
#pragma once

#include "base/macros.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Of the largest uint64_t. */
#define DIGITS_MAX 20

static inline size_t digits_count(uint64_t value)
{
    size_t count = 1;

    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

static inline void digits_put_pair(char *text, size_t value)
{
#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
    static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4") TENS("5")
        TENS("6") TENS("7") TENS("8") TENS("9");
#undef TENS

    memcpy(text, pairs + 2 * value, 2);
}

/* The value's last `count` digits, with leading zeros. */
static inline char *digits_put_last(char *text, uint64_t value, size_t count)
{
    size_t left = count;

    for (; left >= 2; left -= 2, value /= 100)
        digits_put_pair(text + left - 2, value % 100);
    if (left > 0)
        text[0] = (char)('0' + value % 10);
    return text + count;
}

/* Likewise, with half the arithmetic, for a value with no more digits. `count` is at least 1. */
static ALWAYS_INLINE char *digits_put_short(char *text, uint32_t value, size_t count)
{
    size_t left = count;

#pragma GCC unroll 4
    for (; left > 2; left -= 2, value /= 100)
        digits_put_pair(text + left - 2, value % 100);
    if (left == 2)
        digits_put_pair(text, value);
    else
        text[0] = (char)('0' + value);
    return text + count;
}

static inline char *digits_put(char *text, uint64_t value)
{
    if (value < 10)
        return digits_put_short(text, (uint32_t)value, 1);
    if (value < 100)
        return digits_put_short(text, (uint32_t)value, 2);
    if (value < 1000)
        return digits_put_short(text, (uint32_t)value, 3);
    if (value < 10000)
        return digits_put_short(text, (uint32_t)value, 4);
    if (value < 100000)
        return digits_put_short(text, (uint32_t)value, 5);
    return digits_put_last(text, value, digits_count(value));
}

/* Writes a minus sign if the value has one, and gives what is left to write. */
static inline char *digits_put_sign(char *text, int64_t value, uint64_t *magnitude)
{
    *magnitude = (uint64_t)value;
    if (RARELY(value < 0)) {
        *magnitude = -*magnitude;
        *text++ = '-';
    }
    return text;
}

/* It takes at most DIGITS_MAX bytes, too. */
static inline char *digits_put_signed(char *text, int64_t value)
{
    uint64_t magnitude = 0;

    text = digits_put_sign(text, value, &magnitude);
    return digits_put(text, magnitude);
}
