/*
 * The writing end of the channel. It never waits: a message that finds no room is counted as lost.
 */
#pragma once

#include "capture/preload/library/state.h"
#include "capture/preload/program.h"

struct part {
    enum part_type type;
    size_t length; /* a part of length 0 is left out */
    const void *data;
};

/* Returns whether it was written. */
bool ring_write(const struct ring_header *head, const struct part *parts, size_t count);

void ring_write_text(const struct ring_header *head, const char *text);
void ring_write_unseen(const char *program, enum obstacle obstacle);

/* Between these two, tcptrace can see that the call is blocked. */
struct call_slot *call_slot_fill(const struct call_in_progress *call, int64_t start_us);
void call_slot_clear(struct call_slot *slot);
