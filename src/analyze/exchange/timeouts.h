/* How long TCP waits between the resends of a segment that is not acknowledged. */
#pragma once

#include "base/clock.h"
#include "base/macros.h"

#define LEAST_RTO_US (200 * US_PER_MS)
#define UNCAPPED_TIMEOUTS 10 /* from the least; the next would pass the limit of two minutes */
#define MOST_DOUBLINGS 16

/* The sum of `count` timeouts, of which each is twice the one before. */
static inline int64_t doubling_timeouts_us(int64_t first_us, int32_t count)
{
    return first_us * ((1 << MIN(count, MOST_DOUBLINGS)) - 1);
}
