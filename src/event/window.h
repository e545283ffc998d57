/* The part of a saved trace that --since and --until choose. */
#pragma once

#include "base/messages.h"
#include "event/event.h"

enum moment_kind {
    MOMENT_NONE,
    MOMENT_ELAPSED,     /* since the first record */
    MOMENT_TIME_OF_DAY, /* in the trace's time zone, like the next */
    MOMENT_LOCAL,
    MOMENT_UNIX,
};

struct moment {
    enum moment_kind kind;
    int64_t time_us;
};

/* A zeroed window holds all time. */
struct window {
    struct moment since;
    struct moment until;
};

/* "90s", "10:15:02", "2026-12-25T10:15:02" with or without an offset, or "@" and Unix seconds. */
MUST_CHECK bool moment_parse(struct moment *moment, const char *text, struct error *error);

/* Turns both ends into Unix times, given the first record of the trace. */
void window_anchor(struct window *window, const struct event *first);

/* The nearest time in an anchored window, its end included. */
int64_t window_clamp(const struct window *window, int64_t ts_us);

bool window_holds(const struct window *window, int64_t ts_us);
