/*
 * The end of the pipeline: writes lines and reports to the destination, and applies the rules for
 * a reader that is slow or gone and a disk that is full.
 *
 * On a live run, lines that a pipe or a terminal cannot take in time are dropped and counted in a
 * `lost` record. A file gets them all, and so does any reader of a replay.
 */
#pragma once

#include "cli/console.h"
#include "cli/destination.h"

#include <stdatomic.h>

struct outlet {
    const struct options *options;
    struct console *console;
    struct destination destination;
    struct queue *queue;
    struct writer writer;
    struct buffer text; /* what is being put together for the queue */
    bool has_lines;
    bool begun;
    int64_t dropped;   /* records that no `lost` record has owned up to yet */
    int64_t latest_us; /* the time of the latest record */

    int stop_fd;        /* becomes readable when `ended` is set */
    atomic_bool ended;  /* nothing more can be written */
    atomic_bool failed; /* and the user has been told why; a reader that left is no failure */
};

MUST_CHECK bool outlet_open(struct outlet *outlet, const struct options *options,
                            struct console *console, struct error *error);

/* False if output could not be written. */
bool outlet_close(struct outlet *outlet);

/* The form that the report must have. False if there is no place for one. */
bool outlet_takes_report(const struct outlet *outlet, struct report_config *config);

void outlet_put_event(struct outlet *outlet, const struct event *event);
void outlet_put_intervals(struct outlet *outlet, const struct buffer *histograms);

/* Writes what is left, then `stop` (if not NULL) and the report, which are never dropped. */
void outlet_finish(struct outlet *outlet, const struct event *stop, const struct buffer *report);

/* Makes outlet_finish() give up on a reader that stalls. Safe on any thread. */
void outlet_hurry(struct outlet *outlet);
