/*
 * Cuts RTT samples into intervals of event time. An interval ends when anything later is seen, so
 * a tick changes when it is written and never what is written.
 */
#pragma once

#include "report/render.h"

/* A longer silence, such as that between two saved runs, is passed over. */
#define EMPTY_INTERVAL_LIMIT 100

struct intervals {
    int64_t length_us;
    struct interval current; /* its number is 0 until a time is known */
    int64_t latest_us;       /* of the events so far, ticks apart */
    int64_t empty_in_a_row;
    const struct renderer *renderer;
};

void intervals_init(struct intervals *intervals, const struct report_config *config,
                    const struct renderer *renderer);
void intervals_deinit(struct intervals *intervals);

/* Renders the intervals that ended before the event. Call it before the analysis sees the event. */
void intervals_advance(struct intervals *intervals, const struct event *event,
                       const struct rendering *rendering);

void intervals_add_sample(struct intervals *intervals, const struct event *sample);

/* Renders the unfinished interval, if it has samples. */
void intervals_flush(struct intervals *intervals, const struct rendering *rendering);
