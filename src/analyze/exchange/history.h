/*
 * What a thread has done since some recent moment, in fixed memory. It keeps running totals, and
 * their values at a few times at least 5 ms apart. A zeroed struct is ready.
 */
#pragma once

#include "analyze/amounts.h"
#include "base/clock.h"

#define HISTORY_MARKS 16
#define HISTORY_MARK_SPACING_US (5 * US_PER_MS)

struct usage {
    int64_t calls;   /* traced ones */
    int64_t busy_us; /* not seen to be waiting for a socket */
    int64_t cpu_us;
    int64_t runq_us;
};

struct history {
    struct usage total;
    int64_t latest_us;
    int64_t mark_due_us; /* the next mark is made at the first call from then on */
    int64_t mark_count;
    struct mark {
        int64_t at_us;
        struct usage total;
    } marks[HISTORY_MARKS];
};

/* Adds what the thread gained between `latest_us` and `now_us`, which is an amount. */
static inline void history_add(struct history *history, int64_t now_us, struct usage gained)
{
    if (now_us >= history->mark_due_us) {
        history->marks[history->mark_count++ % HISTORY_MARKS] =
            (struct mark){history->latest_us, history->total};
        history->mark_due_us = history->latest_us + HISTORY_MARK_SPACING_US;
    }
    history->total.calls += gained.calls;
    amount_add(&history->total.busy_us, gained.busy_us);
    amount_add(&history->total.cpu_us, gained.cpu_us);
    amount_add(&history->total.runq_us, gained.runq_us);
    history->latest_us = MAX(history->latest_us, now_us);
}

/*
 * Counts from the last mark at or before `from_us`, and so errs high. Further back than the marks
 * go, it assumes the same rates.
 */
struct usage history_since(const struct history *history, int64_t from_us);

static inline struct usage usage_between(const struct usage *earlier, const struct usage *later)
{
    return (struct usage){
        amount(later->calls - earlier->calls),
        amount(later->busy_us - earlier->busy_us),
        amount(later->cpu_us - earlier->cpu_us),
        amount(later->runq_us - earlier->runq_us),
    };
}
