#include "analyze/activity.h"

#include "analyze/thresholds.h"

void activity_add_call(struct activity *activity, const struct event *call)
{
    bool is_prompt = call->op == CLASS_SEND && call->bytes > 0 && call->bytes <= PREAMBLE_BYTES &&
                     call->proto == PROTO_TCP && call->tcp.notsent == 0;

    activity->call_times_us[activity->calls++ % RECENT_CALLS] = amount(call->ts_us);
    if (is_prompt) {
        activity->prompt_calls++;
        amount_add(&activity->prompt_us, MIN(call->dur_us, KERNEL_TICK_US));
    }
}

int64_t activity_calls_since(const struct activity *activity, int64_t since_us)
{
    const int64_t *times_us = activity->call_times_us;
    int64_t oldest = MAX(activity->calls - RECENT_CALLS, 0);
    int64_t low = oldest;
    int64_t high = activity->calls;

    if (oldest > 0 && times_us[oldest % RECENT_CALLS] > since_us) {
        int64_t newest_us = times_us[(high - 1) % RECENT_CALLS];
        int64_t remembered_us = MAX(newest_us - times_us[oldest % RECENT_CALLS], 1);

        return MIN(amount(newest_us - since_us), AMOUNT_MAX / RECENT_CALLS) * RECENT_CALLS /
               remembered_us;
    }
    while (low < high) {
        int64_t middle = low + (high - low) / 2;

        if (times_us[middle % RECENT_CALLS] > since_us)
            high = middle;
        else
            low = middle + 1;
    }
    return activity->calls - low;
}

int64_t activity_call_cost_us(const struct activity *activity, const struct overview *overview)
{
    int64_t calls = MAX(activity->calls, 1);
    /* On a busy machine a stop lasts far longer than tcptrace works on it, and a call shows that.
     */
    int64_t stop_us = activity->prompt_us / MAX(activity->prompt_calls, 1);
    int64_t stops_per_call = MIN((overview->stops + calls - 1) / calls, TRACER_STOPS_PER_CALL);

    if (overview->stops > 0)
        stop_us = MAX(stop_us,
                      TRACER_MARGIN * MAX(overview->held_us, overview->cpu_us) / overview->stops);
    else if (overview->engine && strcmp(overview->engine, "ptrace") == 0) /* its end was cut off */
        stops_per_call = TRACER_STOPS_PER_CALL / 2;
    return MIN(stop_us, KERNEL_TICK_US) * stops_per_call;
}

void activity_add_wait(struct activity *activity, const struct event *event, struct period period)
{
    struct outbound_wait *latest = &activity->waits[(activity->next_wait - 1) % RECENT_WAITS];

    /* Each further part of a reply makes the same wait longer. */
    if (latest->pid == event->pid && latest->period.from_us == period.from_us)
        latest->period = period;
    else
        activity->waits[activity->next_wait++ % RECENT_WAITS] =
            (struct outbound_wait){event->run, event->pid, period};
}

int64_t activity_waited_us(const struct activity *activity, const struct event *event,
                           struct period period)
{
    int64_t waited_us = 0;
    int64_t uncounted_until_us = period.to_us;

    for (size_t age = 1; age <= RECENT_WAITS; age++) {
        const struct outbound_wait *wait =
            &activity->waits[(activity->next_wait - age) % RECENT_WAITS];

        if (wait->period.to_us <= period.from_us)
            break;
        if (wait->pid != event->pid || wait->run != event->run ||
            wait->period.from_us < period.from_us)
            continue;
        waited_us += amount(MIN(wait->period.to_us, uncounted_until_us) - wait->period.from_us);
        uncounted_until_us = MIN(uncounted_until_us, wait->period.from_us);
    }
    return waited_us;
}
