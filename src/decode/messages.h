/*
 * Every send and receive, seen as a list of messages: a call with one buffer or one vector is a
 * list of one. This hides the difference between the calls' layouts, and between 32 and 64 bits.
 */
#pragma once

#include "decode/raw_call.h"
#include "decode/socket_name.h"

/* Where a message's parts lie in the target. */
struct message_ref {
    uint64_t data;       /* a buffer, or else iovecs */
    uint64_t data_count; /* its size, or their number */
    bool is_vector;
    uint64_t name;
    uint64_t name_length;
    uint64_t control;
    uint64_t control_length;
    uint64_t length; /* what the call returned for it */
};

struct message_walk {
    const struct raw_call *call;
    const struct memory *memory;
    int64_t result;
    size_t index;
};

/* How many messages the call offers. As a walk's `result`, it reaches all before the call runs. */
int64_t message_count_offered(const struct raw_call *call);

/* Steps through the messages of a call that returned `result`. False after the last. */
bool message_next(struct message_walk *walk, struct message_ref *message);

/* The size of the message's buffers together. */
uint64_t message_room(const struct message_walk *walk, const struct message_ref *message);

/* Appends up to `limit` bytes from the start of its buffers. */
void message_read_data(const struct message_walk *walk, const struct message_ref *message,
                       size_t limit, struct buffer *out);

/* Calls `found` with each descriptor in its SCM_RIGHTS. */
void message_each_passed_fd(const struct message_walk *walk, const struct message_ref *message,
                            void (*found)(void *context, int fd), void *context);

/* Reads a sockaddr. `name` is left empty if that fails. */
void read_socket_name(const struct memory *memory, uint64_t address, uint64_t length,
                      struct socket_name *name);
