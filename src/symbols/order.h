/* Sorting and searching arrays by address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline int ascending(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* For qsort(), where each item begins with its address. */
static inline int compare_addresses(const void *left, const void *right)
{
    return ascending(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* How many of the items, so sorted, have an address no higher than `address`. */
static inline size_t count_up_to(uint64_t address, const void *items, size_t count, size_t size)
{
    size_t low = 0;

    while (low < count) {
        size_t middle = low + (count - low) / 2;

        if (compare_addresses((const char *)items + middle * size, &address) <= 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
