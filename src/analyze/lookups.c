#include "analyze/lookups.h"

#include "base/clock.h"

#include <strings.h>

/* A connect that begins this soon after a lookup was waiting for it. */
#define CLAIM_WITHIN_US (250 * US_PER_MS)

static int compare_time(const void *left, const void *right)
{
    return descending(((const struct lookup_stats *)left)->total_us,
                      ((const struct lookup_stats *)right)->total_us);
}

static void deinit_lookup(void *row)
{
    free(((struct lookup_stats *)row)->failure);
}

void lookup_totals_init(struct lookup_totals *totals)
{
    static const struct ledger_type names = {sizeof(struct lookup_stats), LOOKUP_NAME_LIMIT,
                                             compare_time, deinit_lookup};

    *totals = (struct lookup_totals){.names = {.type = &names}};
}

void lookup_totals_deinit(struct lookup_totals *totals)
{
    ledger_clear(&totals->names);
    histogram_deinit(&totals->latency);
}

/* NULL if the lookup succeeded. */
static const char *failure_of(const struct event *event)
{
    if (event->type == EVENT_FUNC && !event->failed)
        return NULL;
    if (event->type == EVENT_FUNC)
        return event->result && *event->result ? event->result : "failed";
    if (!event->rcode || !*event->rcode)
        return "no answer";
    return strcmp(event->rcode, "NOERROR") == 0 ? NULL : event->rcode;
}

void lookup_totals_add(struct lookup_totals *totals, const struct event *event)
{
    bool is_query = event->type == EVENT_DNS;
    const char *name = is_query ? event->name : event->arg;
    const char *kind = is_query ? event->qtype : event->name;
    const char *failure = failure_of(event);
    struct lookup_stats *stats =
        ledger_get_pair(&totals->names, name ? name : "", kind ? kind : "");

    stats->lookups++;
    amount_add(&stats->retries, event->retries);
    amount_add(&stats->total_us, event->dur_us);
    keep_highest(&stats->max_us, event->dur_us);
    if (failure) {
        stats->failures++;
        free(stats->failure);
        stats->failure = keep_text(failure);
    }
    if (is_query) {
        histogram_add(&totals->latency, event->dur_us);
        totals->failures += failure != NULL;
    }
    totals->recent[totals->next_recent++ % RECENT_LOOKUPS] = (struct recent_lookup){
        stats, event->run, event->pid, period_ending(event->ts_us, event->dur_us)};
}

struct period lookup_totals_claim(struct lookup_totals *totals, const struct event *event,
                                  int64_t began_us)
{
    struct period claimed = {0};

    for (size_t i = 0; event->host && i < RECENT_LOOKUPS; i++) {
        struct recent_lookup *lookup = &totals->recent[i];

        if (!lookup->stats || !lookup->stats->row.key || lookup->run != event->run ||
            lookup->pid != event->pid || lookup->period.from_us > began_us ||
            lookup->period.to_us < began_us - CLAIM_WITHIN_US ||
            strcasecmp(lookup->stats->row.key, event->host) != 0)
            continue;
        keep_lowest(&claimed.from_us, lookup->period.from_us);
        keep_highest(&claimed.to_us, MIN(lookup->period.to_us, began_us));
        lookup->stats = NULL;
    }
    return claimed;
}
