/*
 * The text writer. A line has a fixed part, in strace's manner, and then key=value for every field
 * that the fixed part neither shows nor implies, so a line loses nothing but zeros.
 */
#pragma once

#include "event/event.h"
#include "trace/format.h"

void text_add_record(struct writer *writer, const struct event *event, struct buffer *out);
