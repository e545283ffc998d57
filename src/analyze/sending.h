/* What held back one connection's data: loss, the peer's window, or its own send buffer. */
#pragma once

#include "analyze/symptoms.h"
#include "event/event.h"

/* The kernel's running totals. */
struct counters {
    int64_t bytes_acked;
    int64_t segments_out;
    int64_t resent; /* less those that proved needless */
    int64_t segments_in;
    int64_t out_of_order;
    int64_t busy_us;
    int64_t window_us;
    int64_t buffer_us;
};

/* A zeroed struct is ready. */
struct sending {
    struct counters first; /* where a connection older than the trace stood */
    struct counters last;
    bool has_counters;
    bool was_cramped;
    bool saw_window_shut;
    int64_t full_since_us; /* a send found no room, and returned; else 0 */
    int64_t blocked_us;
    int64_t cramped_sends;
    int64_t cramped_us;
    int64_t backlogs;
    int64_t narrow_windows;
};

/* Takes any send, failed ones too. */
void sending_add_call(struct sending *sending, const struct event *call);

/* Takes a `sample` or `conn` record. */
void sending_add_totals(struct sending *sending, const struct event *event);

/*
 * If the connection is older than the trace, only what its counters gained is used.
 * `excused` is how many of its retransmits have another explanation than loss.
 */
void sending_finish(const struct sending *sending, bool is_older, int64_t excused,
                    struct symptoms *symptoms);
