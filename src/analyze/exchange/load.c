#include "analyze/exchange/load.h"

#include "analyze/thresholds.h"

/* A wait shorter than this part of a request is one of the many that pass in any busy process. */
#define LONG_WAIT_FRACTION 8

#define POOL_MEMORY_US (60 * US_PER_SECOND)

static bool is_saturated(const struct pool *pool)
{
    return pool->busy > 0 && pool->busy >= pool->limit;
}

static int sharers(const struct load *load)
{
    return MAX(load->inbound - load->covered, 1);
}

static void learn_limit(struct pool *pool, int64_t elapsed_us)
{
    int64_t above_us = 0;
    bool forgets = pool->busy_us > POOL_MEMORY_US;

    amount_add(&pool->busy_us, elapsed_us);
    if (pool->peak - pool->busy < PEAK_LEVELS)
        amount_add(&pool->near_peak_us[pool->peak - pool->busy], elapsed_us);
    pool->busy_us >>= forgets;
    pool->limit = 0;
    for (int below = 0; below < PEAK_LEVELS; below++) {
        pool->near_peak_us[below] >>= forgets;
        above_us += pool->near_peak_us[below];
        if (pool->limit == 0 && reaches_percent(above_us, POOL_LIMIT_PERCENT, pool->busy_us))
            pool->limit = pool->peak - below;
    }
    if (pool->limit <= 0)
        pool->limit = pool->peak;
}

static void raise_peak(struct pool *pool)
{
    pool->peak++;
    for (int below = PEAK_LEVELS - 1; below >= 0; below--)
        pool->near_peak_us[below] = below > 0 ? pool->near_peak_us[below - 1] : 0;
}

static void advance_pools(struct load *load, int64_t elapsed_us)
{
    bool any = false;

    for (struct pool *pool = load->pools; pool < load->pools + POOL_SLOTS; pool++) {
        if (pool->busy > 0)
            learn_limit(pool, elapsed_us);
        if (!is_saturated(pool))
            continue;
        any = true;
        pool->saturated_until_us = load->now_us;
        amount_add(&pool->saturated_for_us, elapsed_us);
        amount_add(&pool->waited_us, amount_times(elapsed_us, load->inbound - load->outbound));
    }
    if (any)
        amount_add(&load->totals.saturated_us, elapsed_us);
}

void load_add_outbound_time(struct load *load, int64_t elapsed_us)
{
    amount_add(&load->totals.outbound_us, elapsed_us);
    amount_add(&load->totals.shared_us,
               amount_scaled(elapsed_us, MIN(load->unlinked, sharers(load)), sharers(load)));
    advance_pools(load, elapsed_us);
}

int load_find_pool(struct load *load, uint64_t peer)
{
    int spare = NO_POOL;

    for (int slot = 0; slot < POOL_SLOTS; slot++) {
        const struct pool *pool = &load->pools[slot];

        if (pool->peer == peer)
            return slot;
        if (pool->busy == 0 && (spare == NO_POOL || pool->used_us < load->pools[spare].used_us))
            spare = slot;
    }
    if (spare != NO_POOL)
        load->pools[spare] = (struct pool){.peer = peer};
    return spare;
}

bool load_pool_was_full(const struct load *load, int slot)
{
    const struct pool *pool = slot != NO_POOL ? &load->pools[slot] : NULL;

    return pool && pool->busy < pool->peak &&
           load->now_us - pool->saturated_until_us <=
               MAX(HANDOVER_US, MIN(pool->saturated_for_us / 2, SLOW_US));
}

int64_t load_begin_outbound(struct load *load, int slot, bool linked)
{
    load->outbound++;
    load->unlinked += !linked;
    if (slot == NO_POOL)
        return 0;

    struct pool *pool = &load->pools[slot];
    int64_t waited_us = load_pool_was_full(load, slot) ? pool->waited_us : 0;

    pool->waited_us = pool->saturated_for_us = 0;
    pool->used_us = load->now_us;
    if (++pool->busy > pool->peak)
        raise_peak(pool);
    return waited_us;
}

void load_end_outbound(struct load *load, int slot, bool linked)
{
    load->outbound--;
    load->unlinked -= !linked;
    if (slot != NO_POOL)
        load->pools[slot].busy--;
}

void load_add_past_wait(struct load *load, struct period wait)
{
    amount_add(&load->totals.shared_us, period_us(wait) / sharers(load));
    load_note_wait(load, wait);
}

void load_add_query(struct load *load)
{
    load->totals.queries++;
    amount_add(&load->totals.milli_queries, 1000 / sharers(load));
}

void load_add_unread(struct load *load, int64_t unread_us)
{
    amount_add(&load->totals.unread_us, unread_us / sharers(load));
}

void load_note_wait(struct load *load, struct period wait)
{
    if (period_us(wait) >= SLOW_US)
        load->long_waits[load->next_wait++ % LONG_WAITS] = wait;
}

int64_t load_long_waits_within(const struct load *load, struct period span)
{
    int64_t filled_us = 0;
    int64_t unfilled_until_us = span.to_us;

    for (unsigned age = 1; age <= LONG_WAITS; age++) {
        struct period wait = load->long_waits[(load->next_wait - age) % LONG_WAITS];

        if (wait.to_us <= span.from_us)
            break;
        if (wait.from_us < span.from_us || period_us(wait) * LONG_WAIT_FRACTION < period_us(span))
            continue;
        filled_us += amount(MIN(wait.to_us, unfilled_until_us) - wait.from_us);
        unfilled_until_us = MIN(unfilled_until_us, wait.from_us);
    }
    return filled_us;
}
