/*
 * Cuts a trace into pieces of about one size, each of which opens alone. Two threads share this.
 * The one that makes the lines decides where a piece ends, and puts a mark among the lines; the
 * queue's thread changes files when it meets the mark, so no target waits for a rename.
 */
#pragma once

#include "sink/destination.h"
#include "trace/piece.h"

struct rotation_config {
    int64_t size; /* of a piece, before compression; 0 for no rotation */
    int64_t kept; /* files, with the one being written */
};

struct rotation {
    struct rotation_config config;
    struct event *start; /* a clone of the run's; NULL until it comes */
    int64_t began_us;    /* this piece */
    int64_t latest_us;
    int64_t bytes;
    int64_t call_cost_us;
};

void rotation_deinit(struct rotation *rotation);

/*
 * Takes every event of a trace that is rotated. If the piece is full, appends its `stop`, the mark
 * and the next `start`.
 */
void rotation_add_boundary(struct rotation *rotation, const struct event *event,
                           struct writer *writer, struct buffer *out);

/* Makes the run's `stop` that of its last piece. */
void rotation_adapt_stop(const struct rotation *rotation, struct event *stop);

/* Appends a mark alone, which moves aside what an earlier run left in the file. */
void rotation_add_mark(struct buffer *out);

/* Writes lines, and changes files at each mark. Returns 0 or an errno. */
int rotation_write(const struct rotation_config *config, struct destination *destination,
                   const char *bytes, size_t length);
