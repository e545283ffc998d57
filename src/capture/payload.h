/*
 * Copies the bytes that a call moved, for -s and the decoders, before the target can change them.
 */
#pragma once

#include "proto/choice.h"
#include "track/observation.h"

/* As many as a resolver sends or receives at once. */
#define CAPTURED_MESSAGES 32

/* Holds one call's bytes until the next. A zeroed one is ready. */
struct payload_copier {
    size_t string_limit;
    struct decoder_config decoders;
    struct buffer bytes;
    struct call_message messages[CAPTURED_MESSAGES];
};

void payload_copier_deinit(struct payload_copier *copier);

/*
 * Sets the payload and the messages of `out`, whose details must have been decoded. `flow` is the
 * socket's, and gets the decoder that wanted the messages.
 */
void payload_copy(struct payload_copier *copier, const struct finished_call *call,
                  struct flow *flow, struct socket_call *out);
