/* Socket calls, added up by name, by error and by call site. */
#pragma once

#include "analyze/capped_table.h"
#include "event/event.h"

#define CALL_SITE_LIMIT 2000

struct call_stats {
    struct table_entry row;
    int64_t calls;
    int64_t errors;
    int64_t not_ready; /* EAGAIN and EINPROGRESS, which are no faults */
    int64_t bytes;
    int64_t timed; /* calls whose duration is known */
    int64_t total_us;
    int64_t max_us;
    bool transfers; /* they are sends or receives */
};

/* Capped tables of struct call_stats. */
struct call_totals {
    struct capped_table by_name;            /* most time first */
    struct capped_table by_error;           /* keyed by error and call; most first */
    struct capped_table by_site;            /* keyed by site and call; most time first */
    struct row_memo rows_by_id[CALL_COUNT]; /* in by_name */
    int64_t calls;
    int64_t errors;
    struct buffer scratch;
};

void call_totals_init(struct call_totals *totals);
void call_totals_deinit(struct call_totals *totals);
void call_totals_add(struct call_totals *totals, const struct event *call);

/* A sorted copy. */
struct call_totals call_totals_snapshot(const struct call_totals *totals);

/*
 * Whether the call failed, other than because it would have had to wait or because nscd is absent.
 */
bool call_went_wrong(const struct event *call);

/* The error's name, or else its number. */
void error_format(struct buffer *out, int error);
