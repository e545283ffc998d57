/* Whether late replies matter: to most of a group's request time, or to its slowest 1%. */
#pragma once

#include "analyze/findings/finding.h"

struct lateness {
    const struct tally *late; /* NULL if they do not matter */
    bool is_tail;             /* they are few, and far slower than the rest */
    int64_t tracing_us;       /* the most of their time that tracing may have added */
};

/* Judges the delays as they were measured. */
struct lateness lateness_of(const struct suspect *suspect);

/* The same, but they do not matter if they would have been quick without tracing. */
struct lateness untraced_lateness_of(const struct suspect *suspect);

/* The same again, and also without the time that their threads waited for a CPU. */
struct lateness own_lateness_of(const struct suspect *suspect);

/* Whether most of the slow requests' time is in what look like long polls. */
bool are_mostly_long_polls(const struct symptoms *seen);

/* Takes tracing off the cost, and says so if it may be the greater part. */
void discount_tracing(struct finding *finding, int64_t tracing_us);

/*
 * The service's replies that its clients would find late, if they would not be untraced; else NULL.
 */
const struct tally *late_only_by_tracing(const struct suspect *suspect);
