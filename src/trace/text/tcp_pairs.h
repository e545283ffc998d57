/*
 * Writes the TCP fields that end a line of text. Any of them implies the state ESTABLISHED, and a
 * conn record's own values imply tcp's.
 */
#pragma once

#include "event/event.h"
#include "trace/format.h"

/* For an event that has some. `at` is a cursor as in values.h. */
char *text_put_tcp_pairs(struct buffer *out, char *at, const struct writer *writer,
                         const struct event *event);
