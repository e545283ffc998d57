/*
 * Turns events into the lines of a trace; doc/trace-format.md describes each format. Whatever bytes
 * a target chose, a record is whole lines of UTF-8 with no control characters.
 */
#pragma once

#include "event/event.h"
#include "trace/format.h"

/* As --format spells them. */
extern const struct names trace_format_names;

/* Appends the event's lines, if the format has any for it. */
void writer_add(struct writer *writer, const struct event *event, struct buffer *out);

/* Takes the time zone of a `start` record that is not written. */
void writer_set_zone(struct writer *writer, int64_t utc_offset_s);

/* Says that the latest lines were dropped, so that the next must not rely on them. */
void writer_forget(struct writer *writer);
