#include "analyze/exchange/call_cost.h"

int64_t call_cost_in_all_us(const struct call_cost *cost, const struct event *stop)
{
    int64_t stop_us = cost->stop_us;
    int64_t calls = MAX(cost->calls, 1);

    if (stop->partial)
        return call_cost_so_far_us(cost);
    if (stop->stops <= 0)
        return 0;

    int64_t stops = amount(stop->stops);
    keep_highest(&stop_us, TRACER_MARGIN * amount(MAX(stop->held_us, stop->cpu_us)) / stops);
    return MIN(stop_us, KERNEL_TICK_US) * MIN((stops + calls - 1) / calls, TRACER_STOPS_PER_CALL);
}
