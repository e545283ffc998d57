/*
 * Cuts a trace into intervals of event time. An interval ends when anything later is seen, so
 * a tick changes when it is written and never what is written.
 */
#pragma once

#include "analyze/stretch.h"
#include "report/render.h"

/* A longer silence, such as that between two saved runs, is passed over. */
#define EMPTY_INTERVAL_LIMIT 100

/* An interval that is over. It holds all that it needs, so any thread may render it. */
struct ended_interval;

void ended_interval_render(struct ended_interval *ended, struct buffer *out);
void ended_interval_destroy(struct ended_interval *ended);

struct interval_sink {
    void (*put)(void *context, struct ended_interval *ended); /* takes it over */
    void *context;
};

struct intervals {
    int64_t length_us;
    struct interval current; /* its number is 0 until a time is known */
    int64_t latest_us;       /* of the events so far, ticks apart */
    int64_t empty_in_a_row;
    struct headers headers;
    struct stretch stretch; /* of the current one, once anything has happened in it */
    int64_t call_cost_us;
    const struct report_config *config;
    const struct renderer *renderer;
};

/* `config` must outlive every interval. */
void intervals_init(struct intervals *intervals, const struct report_config *config,
                    const struct renderer *renderer);
void intervals_deinit(struct intervals *intervals);

/*
 * Hands over the intervals that ended before the event. Call it before the analysis sees the event.
 */
void intervals_advance(struct intervals *intervals, const struct event *event,
                       const struct overview *overview, struct interval_sink out);

/* Takes all that the analysis does. `call_cost_us` is as for stretch_snapshot(). */
void intervals_add(struct intervals *intervals, const struct event *event, int64_t call_cost_us);

/* When the current one ends; 0 if there is none. */
int64_t intervals_due_us(const struct intervals *intervals);

/* Hands over the unfinished interval, which renders as nothing if it has nothing to show. */
void intervals_flush(struct intervals *intervals, const struct overview *overview,
                     struct interval_sink out);
