#include "analyze/calls.h"

#include "analyze/amounts.h"
#include "analyze/call_site.h"

#include <errno.h>

#define NAME_LIMIT 200

static int compare_time(const void *left_row, const void *right_row)
{
    const struct call_stats *left = left_row;
    const struct call_stats *right = right_row;
    int order = descending(left->total_us, right->total_us);

    return order != 0 ? order : descending(left->calls, right->calls);
}

static int compare_errors(const void *left, const void *right)
{
    return descending(((const struct call_stats *)left)->errors,
                      ((const struct call_stats *)right)->errors);
}

static void merge_calls(void *into_row, const void *from_row)
{
    struct call_stats *into = into_row;
    const struct call_stats *from = from_row;

    into->calls += from->calls;
    into->errors += from->errors;
    into->not_ready += from->not_ready;
    into->timed += from->timed;
    into->transfers |= from->transfers;
    amount_add(&into->bytes, from->bytes);
    amount_add(&into->total_us, from->total_us);
    keep_highest(&into->max_us, from->max_us);
}

void call_totals_init(struct call_totals *totals)
{
    static const struct capped_table_type names = {sizeof(struct call_stats), NAME_LIMIT,
                                                   merge_calls, compare_time, NULL};
    static const struct capped_table_type errors = {sizeof(struct call_stats), NAME_LIMIT,
                                                    merge_calls, compare_errors, NULL};
    static const struct capped_table_type sites = {sizeof(struct call_stats), CALL_SITE_LIMIT,
                                                   merge_calls, compare_time, NULL};

    *totals = (struct call_totals){
        .by_name = {.type = &names}, .by_error = {.type = &errors}, .by_site = {.type = &sites}};
}

void call_totals_deinit(struct call_totals *totals)
{
    capped_table_clear(&totals->by_name);
    capped_table_clear(&totals->by_error);
    capped_table_clear(&totals->by_site);
    buffer_deinit(&totals->scratch);
}

struct call_totals call_totals_snapshot(const struct call_totals *totals)
{
    struct call_totals copy = {
        .by_name = capped_table_copy(&totals->by_name),
        .by_error = capped_table_copy(&totals->by_error),
        .by_site = capped_table_copy(&totals->by_site),
        .calls = totals->calls,
        .errors = totals->errors,
    };

    capped_table_sort(&copy.by_name);
    capped_table_sort(&copy.by_error);
    capped_table_sort(&copy.by_site);
    return copy;
}

/* glibc looks for this daemon before any lookup, and most machines do not run it. */
static bool is_nscd_probe(const struct event *call)
{
    return call->error == ENOENT && call->path && strcmp(call->path, "/var/run/nscd/socket") == 0;
}

bool call_went_wrong(const struct event *call)
{
    return call->error != 0 && call->error != EAGAIN && call->error != EINPROGRESS &&
           call->error != EALREADY && !is_nscd_probe(call);
}

void error_format(struct buffer *out, int error)
{
    const char *name = name_of(&errno_names, error);

    if (name)
        buffer_add_string(out, name);
    else
        buffer_printf(out, "errno %d", error);
}

static void count_error(struct call_stats *stats, const struct event *call)
{
    if (call_went_wrong(call))
        stats->errors++;
    else if (!is_nscd_probe(call))
        stats->not_ready++;
}

static ALWAYS_INLINE void count_call(struct call_stats *stats, const struct event *call)
{
    stats->calls++;
    stats->transfers = call->op == CLASS_SEND || call->op == CLASS_RECV;
    if (call->error != 0)
        count_error(stats, call);
    amount_add(&stats->bytes, call->bytes);
    stats->timed += EVENT_HAS(call, dur_us);
    amount_add(&stats->total_us, call->dur_us);
    keep_highest(&stats->max_us, call->dur_us);
}

static const char *call_name_in(const struct event *call)
{
    return call->name ? call->name : "unknown";
}

static struct call_stats *row_by_name(struct call_totals *totals, const struct event *call)
{
    struct row_memo *memo = &totals->rows_by_id[call->call];
    /* Calls of many names are CALL_UNKNOWN. */
    struct call_stats *row = call->call != CALL_UNKNOWN
                                 ? capped_table_recall(&totals->by_name, memo, call->ts_us)
                                 : NULL;

    return row ? row
               : capped_table_get_text(&totals->by_name, call_name_in(call), memo, call->ts_us);
}

/* Counts the call under the text in `scratch`, and its name. */
static NEVER_INLINE void count_in(struct capped_table *table, struct buffer *scratch,
                                  const struct event *call)
{
    count_call(
        capped_table_get_pair(table, buffer_string(scratch), call_name_in(call), call->ts_us),
        call);
    scratch->length = 0;
}

void call_totals_add(struct call_totals *totals, const struct event *call)
{
    totals->calls++;
    count_call(row_by_name(totals, call), call);
    if (call->error != 0 && call_went_wrong(call)) {
        totals->errors++;
        error_format(&totals->scratch, call->error);
        count_in(&totals->by_error, &totals->scratch, call);
    }
    if (call->stack.count > 0) {
        call_site_format(&totals->scratch, &call->stack, call_name_in(call));
        count_in(&totals->by_site, &totals->scratch, call);
    }
}
