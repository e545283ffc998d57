/*
 * For names and keys, which are so short that a call of memcmp() or memcpy() is most of the cost.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Compares the first and the last `size` bytes, which may overlap. */
static inline bool ends_equal(const char *left, const char *right, size_t length, size_t size)
{
    return memcmp(left, right, size) == 0 &&
           memcmp(left + length - size, right + length - size, size) == 0;
}

static inline bool bytes_equal(const char *left, const char *right, size_t length)
{
    if (length > 32)
        return memcmp(left, right, length) == 0;
    if (length >= 16)
        return ends_equal(left, right, length, 16);
    if (length >= 8)
        return ends_equal(left, right, length, 8);
    if (length >= 4)
        return ends_equal(left, right, length, 4);
    if (length >= 2)
        return ends_equal(left, right, length, 2);
    return length == 0 || *left == *right;
}

static inline void copy_ends(char *to, const char *from, size_t length, size_t size)
{
    memcpy(to, from, size);
    memcpy(to + length - size, from + length - size, size);
}

/* For a string constant, whose length the compiler knows. Returns the end, and writes no NUL. */
static inline char *bytes_put(char *to, const char *text)
{
    size_t length = strlen(text);

    /* NOLINTNEXTLINE(bugprone-not-null-terminated-result) */
    return (char *)memcpy(to, text, length) + length;
}

/* As mempcpy(): returns the end of the copy. */
static inline char *bytes_copy(char *to, const char *from, size_t length)
{
    if (length > 16)
        memcpy(to, from, length);
    else if (length >= 8)
        copy_ends(to, from, length, 8);
    else if (length >= 4)
        copy_ends(to, from, length, 4);
    else if (length >= 2)
        copy_ends(to, from, length, 2);
    else if (length == 1)
        *to = *from;
    return to + length;
}
