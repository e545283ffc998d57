/* Estimates what tracing one call takes from the thread that makes it. A zeroed struct is ready. */
#pragma once

#include "analyze/amounts.h"
#include "analyze/thresholds.h"
#include "event/event.h"

struct call_cost {
    int64_t calls;
    int64_t prompt_calls; /* those that had nothing to wait for but tcptrace */
    int64_t prompt_us;
    /* Their mean. On a busy machine a stop lasts far longer than tcptrace works. */
    int64_t stop_us;
};

static inline void call_cost_add(struct call_cost *cost, const struct event *call)
{
    cost->calls++;
    if (call->op == CLASS_SEND && call->bytes > 0 && call->bytes <= PREAMBLE_BYTES &&
        call->tcp.notsent == 0) {
        cost->prompt_calls++;
        amount_add(&cost->prompt_us, MIN(call->dur_us, KERNEL_TICK_US));
        cost->stop_us = cost->prompt_us / cost->prompt_calls;
    }
}

/* Both err high. `stop` is the run's last record. */
static inline int64_t call_cost_so_far_us(const struct call_cost *cost)
{
    return cost->stop_us * (TRACER_STOPS_PER_CALL / 4);
}

int64_t call_cost_in_all_us(const struct call_cost *cost, const struct event *stop);
