/*
 * Hands a socket's bytes to its decoder: a stream's with their offsets and gaps, a datagram whole.
 */
#pragma once

#include "track/state.h"

/* Counts the bytes that a send or a receive moved, and passes on what was captured of them. */
void streams_take_call(struct tracker *tracker, struct socket *socket,
                       const struct socket_call *call);

/* Whether its calls' records carry news of requests, and so must wait for the decoder. */
bool streams_hold_requests(const struct tracker *tracker, const struct socket *socket);

/* As streams_take_call(), for OBSERVED_BYTES. */
void streams_take_bytes(struct tracker *tracker, struct socket *socket,
                        const struct observation *observation);

/* For bytes out of a TLS session. The caller has set who, direction, times, length and data. */
void streams_take_plaintext(struct tracker *tracker, struct socket *socket, struct piece *piece);

/* Calls were missed on this socket or, if it is NULL, on any. */
void streams_note_loss(struct tracker *tracker, struct socket *socket);

/* Tells the socket's decoder, if it has one, that no more bytes will come. */
void streams_close(struct tracker *tracker, struct socket *socket);
