/* Time in microseconds. Only live sources and the output queue may read a clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define US_PER_MS INT64_C(1000)
#define US_PER_SECOND INT64_C(1000000)
#define NS_PER_US 1000

/* Later than any real time. */
#define NEVER INT64_MAX

static inline int64_t clock_us(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US;
}

static inline int64_t monotonic_us(void)
{
    return clock_us(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_from_us(int64_t time_us)
{
    return (struct timespec){time_us / US_PER_SECOND, time_us % US_PER_SECOND * NS_PER_US};
}
