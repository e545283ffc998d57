/*
 * Saved traces as a source: merges files by time, joins the pieces of a run, and slices them. It
 * needs no privileges, and its memory does not grow with a file's length.
 */
#pragma once

#include "event/filter.h"
#include "event/window.h"

#include <stdatomic.h>

struct replay_client {
    /* Gets the events within the window, even those that -e hides. Each has `file` set. */
    struct event_sink sink;
    const struct filter *filter;
    struct window window;

    /* Says that records are missing, with a reason that completes "This report is partial: ". */
    void (*partial)(void *context, const char *reason);
    void *context;

    const atomic_bool *stop; /* set when there is no point in going on */
};

struct replay;

/*
 * Reads each file up to its first record, so that a bad one is refused before anything is written.
 */
struct replay *replay_create(const struct text_list *files, struct error *error);
void replay_destroy(struct replay *replay);

/* The name of a file that holds RTTs alone, with no times, sockets or calls; NULL if none does. */
const char *replay_rtt_log(const struct replay *replay);

/* Once `fd` is readable, a run reads no further, and ends as partial. */
void replay_end_on(struct replay *replay, int fd);

MUST_CHECK bool replay_run(struct replay *replay, const struct replay_client *client,
                           struct error *error);

/* After a run: gives the notices about the files, such as how many lines were skipped. */
void replay_tell(const struct replay *replay, const struct notifier *notifier);
