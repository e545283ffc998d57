/* What `exchange` and `symptom` records say about the group of connections that they belong to. */
#pragma once

#include "analyze/symptoms.h"
#include "analyze/thresholds.h"

/* One that was just sent when the trace ended, or that nothing waited for, has no latency. */
static inline bool exchange_has_latency(const struct event *exchange)
{
    if (exchange->open_ended)
        return false;
    if (exchange->outcome == OUTCOME_OPEN)
        return exchange->awaited && exchange->dur_us >= HUNG_US;
    return exchange->outcome != OUTCOME_ABANDONED || exchange->awaited;
}

/* Whether a client's request was resent in vain. */
bool exchange_went_unacknowledged(const struct event *exchange);

/* Whether a `sample` shows a connection that was closed with a reply, which is resent in vain. */
bool sample_is_of_a_lost_reply(const struct event *sample);

/* Takes a record of either type, or such a sample. */
void symptoms_add(struct symptoms *symptoms, const struct event *event);
