/* Arithmetic on values from a trace, which may have been damaged: nothing here can overflow. */
#pragma once

#include "base/macros.h"

#include <stdint.h>

/* The most that a time, a count or a sum can be. JavaScript holds it exactly. */
#define AMOUNT_MAX ((INT64_C(1) << 53) - 1)

static inline int64_t amount(int64_t value)
{
    if (RARELY((uint64_t)value > AMOUNT_MAX))
        return value < 0 ? 0 : AMOUNT_MAX;
    return value;
}

static inline void amount_add(int64_t *sum, int64_t value)
{
    uint64_t total = (uint64_t)*sum + (uint64_t)value;

    if (RARELY((total | (uint64_t)value) > AMOUNT_MAX))
        total = (uint64_t)MIN(*sum + amount(value), AMOUNT_MAX);
    *sum = (int64_t)total;
}

static inline int64_t amount_times(int64_t left, int64_t right)
{
    int64_t product = 0;

    return __builtin_mul_overflow(amount(left), amount(right), &product) ? AMOUNT_MAX
                                                                         : MIN(product, AMOUNT_MAX);
}

/* value * part / whole, or 0 if there is no whole. */
static inline int64_t amount_scaled(int64_t value, int64_t part, int64_t whole)
{
    if (whole <= 0 || part == whole)
        return whole > 0 ? amount(value) : 0;
    return (int64_t)MIN((__int128)amount(value) * amount(part) / whole, AMOUNT_MAX);
}

/* For members that hold a count or a short time. Two of these can be added. */
static inline int32_t small_amount(int64_t value)
{
    if (RARELY((uint64_t)value > INT32_MAX / 2))
        return value < 0 ? 0 : INT32_MAX / 2;
    return (int32_t)value;
}

/* `*highest` is an amount already. */
static inline void keep_highest(int64_t *highest, int64_t value)
{
    if (value > *highest)
        *highest = MIN(value, AMOUNT_MAX);
}

/* Zero stands for unknown, on both sides. */
static inline void keep_lowest(int64_t *lowest, int64_t value)
{
    if (value > 0 && (*lowest == 0 || value < *lowest))
        *lowest = amount(value);
}

/* For sorting with the larger value first. */
static inline int descending(int64_t left, int64_t right)
{
    return (left < right) - (left > right);
}

/* FNV-1a of a name, whatever its case. It is never 0. */
static inline uint64_t hash_name(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *name; name++)
        hash = (hash ^ (uint8_t)(*name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name)) *
               UINT64_C(0x100000001b3);
    return hash | 1;
}

/* A stretch of event time. All zero if it did not happen. */
struct period {
    int64_t from_us;
    int64_t to_us;
};

static inline struct period period_ending(int64_t to_us, int64_t length_us)
{
    return (struct period){amount(amount(to_us) - amount(length_us)), amount(to_us)};
}

static inline int64_t period_us(struct period period)
{
    return amount(period.to_us - period.from_us);
}
