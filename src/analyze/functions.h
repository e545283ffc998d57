/* Timed functions, added up by name. */
#pragma once

#include "analyze/histogram.h"
#include "analyze/ledger.h"
#include "event/event.h"

#define FUNCTION_LIMIT 2000

struct function_stats {
    struct ledger_row row;
    struct histogram latency;
    int64_t calls; /* also those whose return was not seen, which have no time */
    int64_t self_us;
};

/* A ledger of struct function_stats, most time first. */
extern const struct ledger_type function_ledger;

/* Takes the record of a function's return. */
void function_stats_add(struct ledger *functions, const struct event *event);
