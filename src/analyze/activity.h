/*
 * What else went on lately, which can explain a wait on one connection: calls that tcptrace had to
 * handle, and waits for other servers. A zeroed struct is ready.
 */
#pragma once

#include "analyze/overview.h"

#define RECENT_CALLS 8192
#define RECENT_WAITS 64

struct outbound_wait {
    int64_t run;
    int64_t pid;
    struct period period;
};

struct activity {
    int64_t call_times_us[RECENT_CALLS];
    int64_t calls;
    int64_t prompt_calls; /* those that had nothing to wait for but tcptrace */
    int64_t prompt_us;
    struct outbound_wait waits[RECENT_WAITS];
    size_t next_wait;
};

void activity_add_call(struct activity *activity, const struct event *call);

/* How many calls have ended since then. Further back than it remembers, it assumes the same rate.
 */
int64_t activity_calls_since(const struct activity *activity, int64_t since_us);

/* An estimate of the time that tracing took from the target for each call. */
int64_t activity_call_cost_us(const struct activity *activity, const struct overview *overview);

/* The event's process has waited for a lookup, a handshake or a reply. */
void activity_add_wait(struct activity *activity, const struct event *event, struct period period);

/* How much of `period` the event's process spent in such waits that also began in it. */
int64_t activity_waited_us(const struct activity *activity, const struct event *event,
                           struct period period);
