/* A syscall as the target made it, and the way to the memory that its arguments point to. */
#pragma once

#include "event/calls.h"

#define CALL_ARGS 6

struct raw_call {
    enum call_id id;
    uint8_t word_size; /* of a pointer or a long: 4 or 8 */
    uint8_t time_size; /* of each half of a timespec argument */
    uint64_t args[CALL_ARGS];
};

/* Nothing read through this is trusted: every length and count is bounded before use. */
struct memory {
    bool (*read)(const struct memory *memory, uint64_t address, void *bytes, size_t length);
    int64_t owner; /* for `read` */
};

/* Reads `count` unsigned values of `size` bytes each, at most 8 of them. */
bool memory_read_words(const struct memory *memory, uint64_t address, size_t size, uint64_t *words,
                       size_t count);

static inline enum call_shape raw_call_shape(const struct raw_call *call)
{
    return call_table[call->id].shape;
}

/* An argument of type int, whose register may hold anything in its upper half. */
static inline int raw_call_int(const struct raw_call *call, size_t index)
{
    return (int)(uint32_t)call->args[index];
}

/* The descriptor that the call uses in this class, or -1. */
int raw_call_fd(const struct raw_call *call, enum call_class class);

/* The MSG_* flags of a send or a receive. */
unsigned raw_call_message_flags(const struct raw_call *call);
