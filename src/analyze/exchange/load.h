/*
 * One process's open requests, inbound against outbound, integrated over time. Where an outbound
 * exchange cannot be tied to one inbound request, as in an event loop, each open request is given
 * an equal share of it. A request reads the totals when it begins and when it is answered, and its
 * share is the difference. A zeroed struct is ready.
 */
#pragma once

#include "analyze/amounts.h"

#include <stdbool.h>

#define POOL_SLOTS 8
#define PEAK_LEVELS 4
#define LONG_WAITS 16
#define NO_POOL (-1)

/* All stay 0 in a process that asks nothing of other servers. */
struct load_totals {
    int64_t shared_us;     /* each request's share of the unlinked outbound exchanges */
    int64_t unread_us;     /* of that, their replies had come and lay unread */
    int64_t milli_queries; /* its share of their number, in thousandths */
    int64_t queries;       /* their whole number */
    int64_t outbound_us;   /* time with any outbound exchange open */
    int64_t saturated_us;  /* time with some peer at its limit */
    int64_t failures; /* outbound attempts, after which a request may be waiting to try again */
    int64_t untimed_sends; /* on multiplexed connections, or that waited for a one-way one */
};

/*
 * The exchanges open with one peer. Its limit is the highest number at which it spends much time,
 * since a health check or a probe may go beside the pool and raise the peak now and then.
 */
struct pool {
    uint64_t peer; /* a hash; 0 if the slot is free */
    int busy;
    int peak;
    int limit;
    int64_t busy_us;                   /* with any open; older time counts for less */
    int64_t near_peak_us[PEAK_LEVELS]; /* of that: at the peak, one below it, and so on */
    int64_t used_us;
    int64_t saturated_until_us;
    int64_t saturated_for_us; /* since its latest exchange began */
    int64_t waited_us;        /* by requests with nothing outstanding, while it was saturated */
};

struct load {
    int64_t now_us;
    int inbound;
    int covered;      /* of those, how many have a linked exchange open */
    int outbound;     /* that may serve one of them */
    int unlinked;     /* of those */
    int64_t requests; /* inbound ones begun */
    struct load_totals totals;
    struct pool pools[POOL_SLOTS];
    struct period long_waits[LONG_WAITS]; /* recent unlinked ones, by their ends */
    unsigned next_wait;
};

static inline bool load_has_totals(const struct load *load)
{
    const struct load_totals *totals = &load->totals;

    _Static_assert(sizeof *totals == 8 * sizeof(int64_t), "each total must be tested");
    return (totals->shared_us | totals->unread_us | totals->milli_queries | totals->queries |
            totals->outbound_us | totals->saturated_us | totals->failures |
            totals->untimed_sends) != 0;
}

/* For load_advance(): counts the time up to `now_us`, in which some outbound exchange was open. */
void load_add_outbound_time(struct load *load, int64_t elapsed_us);

/* Brings the totals up to date. Call it before changing any count. */
static inline void load_advance(struct load *load, int64_t now_us)
{
    int64_t elapsed_us = now_us - load->now_us;

    if (elapsed_us <= 0)
        return;
    load->now_us = now_us;
    if (load->outbound != 0)
        load_add_outbound_time(load, elapsed_us);
}

/* The slot of the peer's pool, or NO_POOL if every slot is in use. */
int load_find_pool(struct load *load, uint64_t peer);

/* Whether the pool was saturated until just now, so that its next exchange was waiting for it. */
bool load_pool_was_full(const struct load *load, int slot);

/* `slot` may be NO_POOL. Beginning returns how long requests had waited for that pool. */
int64_t load_begin_outbound(struct load *load, int slot, bool linked);
void load_end_outbound(struct load *load, int slot, bool linked);

/* Shares out a wait that was not counted while it lasted, such as a blocking call. */
void load_add_past_wait(struct load *load, struct period wait);

/* Shares out one more unlinked exchange, or the time that its reply lay unread. */
void load_add_query(struct load *load);
void load_add_unread(struct load *load, int64_t unread_us);

/* Remembers an unlinked wait that has ended, if it is long enough to explain a slow request. */
void load_note_wait(struct load *load, struct period wait);

/* How much of `span` is filled by such waits that lie within it, and are a good part of it. */
int64_t load_long_waits_within(const struct load *load, struct period span);
