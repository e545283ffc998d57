/*
 * Reads the numbers of a saved trace: the usual spellings inline, and the rest through
 * event/scan.h. No pointer to the caller's cursor leaves these functions, so it can stay in
 * registers.
 */
#pragma once

#include "event/scan.h"

#include <endian.h>

/* So many digits cannot overflow. */
#define NUMBER_SHORT_DIGITS 18

/* Whether eight bytes have a digit wherever the constant `shape` has a 0, and else equal it. */
static ALWAYS_INLINE bool number_has_shape(const char *text, const char *shape)
{
    uint64_t word = 0;
    uint64_t expected = 0;
    uint64_t headroom = 0; /* what takes each byte's largest allowed difference to 0x7f */

    memcpy(&word, text, sizeof word);
    word = le64toh(word);
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof word; i++) {
        expected |= (uint64_t)(uint8_t)shape[i] << 8 * i;
        headroom |= (uint64_t)(shape[i] == '0' ? 0x7f - 9 : 0x7f) << 8 * i;
    }

    uint64_t differences = word ^ expected;
    return ((differences | (differences + headroom)) & UINT64_C(0x8080808080808080)) == 0;
}

/* The value of a few bytes that are known to be digits. */
static ALWAYS_INLINE int64_t number_of_digits(const char *digits, size_t count)
{
    int64_t sum = 0;

#pragma GCC unroll 6
    for (size_t i = 0; i < count; i++)
        sum = sum * 10 + (digits[i] & 0xf);
    return sum;
}

/* Digits alone. False, with nothing read or stored, if there are none or too many. */
MUST_CHECK static inline bool number_read_short(struct scan *scan, int64_t *value)
{
    struct scan rest = *scan;
    uint64_t sum = 0;

    for (uint64_t digit = 0; !scan_done(&rest) && (digit = (uint8_t)*rest.at - (uint64_t)'0') <= 9;
         rest.at++)
        sum = sum * 10 + digit;
    if (RARELY(rest.at == scan->at || rest.at - scan->at > NUMBER_SHORT_DIGITS))
        return false;
    scan->at = rest.at;
    *value = (int64_t)sum;
    return true;
}

/* As scan_int() with no `decimals`, and otherwise as scan_fixed() after any minus sign. */
bool number_read_any(struct scan *scan, unsigned decimals, int64_t *value);

static inline bool number_read_unusual(struct scan *scan, unsigned decimals, int64_t *value)
{
    struct scan rest = *scan;
    bool is_read = number_read_any(&rest, decimals, value);

    scan->at = rest.at;
    return is_read;
}

/* As scan_int(). */
MUST_CHECK static inline bool number_read_int(struct scan *scan, int64_t *value)
{
    return number_read_short(scan, value) || number_read_unusual(scan, 0, value);
}

/* As in "0.038ms", with the unit. Gives microseconds. */
MUST_CHECK static ALWAYS_INLINE bool number_read_milliseconds(struct scan *scan, int64_t *time_us)
{
    const char *text = scan->at;

    if (RARELY(scan_left(scan) < 8 || !number_has_shape(text, "0.000ms ")))
        return number_read_unusual(scan, 3, time_us) && scan_literal(scan, "ms");
    *time_us = number_of_digits(text, 1) * 1000 + number_of_digits(text + strlen("0."), 3);
    scan->at += strlen("0.000ms");
    return true;
}

/* As in "0.000038>", with the bracket that ends a duration. Gives microseconds. */
MUST_CHECK static ALWAYS_INLINE bool number_read_seconds(struct scan *scan, int64_t *time_us)
{
    const char *text = scan->at;

    if (RARELY(scan_left(scan) <= 8 || !number_has_shape(text, "0.000000") || text[8] != '>'))
        return number_read_unusual(scan, 6, time_us) && scan_char(scan, '>');
    *time_us = number_of_digits(text, 1) * 1000000 + number_of_digits(text + strlen("0."), 6);
    scan->at += strlen("0.000000>");
    return true;
}
