/*
 * uthash and utlist, set up to fail as all other allocation does, and with a quicker hash. Include
 * this, not them.
 */
#pragma once

#include "base/alloc.h"

#include <stdint.h>
#include <string.h>

/* Both halves of a wide product, so that every bit of the word reaches the low bits. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word ^ UINT64_C(0x2545f4914f6cdd1d)) *
                                UINT64_C(0x9e3779b97f4a7c15);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/*
 * A word at a time: uthash's own function goes by bytes, and several keys are hashed for each call.
 */
static inline uint64_t hash_bytes(const void *key, size_t length)
{
    const uint8_t *bytes = key;
    uint64_t hash = length;
    uint64_t word = 0;
    uint32_t halves[2] = {0};

    if (length >= sizeof word) {
        for (size_t at = 0; at + sizeof word < length; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            hash = hash_word(hash, word);
        }
        memcpy(&word, bytes + length - sizeof word, sizeof word);
    } else if (length >= sizeof *halves) {
        memcpy(&halves[0], bytes, sizeof *halves);
        memcpy(&halves[1], bytes + length - sizeof *halves, sizeof *halves);
        word = (uint64_t)halves[1] << 32 | halves[0];
    } else {
        for (size_t at = 0; at < length; at++)
            word = word << 8 | bytes[at];
    }
    return hash_word(hash, word);
}

#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)hash_bytes(key, length))
#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>
