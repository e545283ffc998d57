#include "analyze/lookups.h"

#include "analyze/thresholds.h"

#include <stdio.h>
#include <strings.h>

/* A connect that begins this soon after a lookup was waiting for it. */
#define CLAIM_WITHIN_US (250 * US_PER_MS)

/* The resolver tries the next name on its search list this soon, and the list is short. */
#define SEARCH_STEP_US (20 * US_PER_MS)
#define SEARCH_STEPS 16

static int compare_time(const void *left, const void *right)
{
    return descending(((const struct lookup_stats *)left)->total_us,
                      ((const struct lookup_stats *)right)->total_us);
}

static void deinit_lookup(void *row)
{
    free(((struct lookup_stats *)row)->failure);
}

static void note_failure(struct lookup_stats *stats, const char *failure)
{
    free(stats->failure);
    stats->failure = keep_text(failure);
}

static void merge_lookup(void *into_row, const void *from_row)
{
    struct lookup_stats *into = into_row;
    const struct lookup_stats *from = from_row;

    into->lookups += from->lookups;
    into->failures += from->failures;
    amount_add(&into->retries, from->retries);
    amount_add(&into->total_us, from->total_us);
    keep_highest(&into->max_us, from->max_us);
    if (from->failure)
        note_failure(into, from->failure);
}

void lookup_totals_init(struct lookup_totals *totals)
{
    static const struct capped_table_type names = {sizeof(struct lookup_stats), LOOKUP_NAME_LIMIT,
                                                   merge_lookup, compare_time, deinit_lookup};

    *totals = (struct lookup_totals){.names = {.type = &names}};
}

void lookup_totals_deinit(struct lookup_totals *totals)
{
    capped_table_clear(&totals->names);
    histogram_deinit(&totals->latency);
    free(totals->slow.worst);
    free(totals->searches.name);
    free(totals->searches.wrong_name);
}

struct lookup_totals lookup_totals_snapshot(const struct lookup_totals *totals)
{
    struct lookup_totals copy = *totals;

    copy.names = capped_table_copy(&totals->names);
    capped_table_sort(&copy.names);
    copy.latency = (struct histogram){0};
    histogram_merge(&copy.latency, &totals->latency);
    copy.slow.worst = keep_text(totals->slow.worst);
    copy.searches.name = keep_text(totals->searches.name);
    copy.searches.wrong_name = keep_text(totals->searches.wrong_name);
    return copy;
}

/* One that the trace's end cut off so soon may have been about to get its answer. */
static bool got_no_answer(const struct event *event)
{
    return event->type == EVENT_DNS && (!event->rcode || !*event->rcode) &&
           (event->outcome != OUTCOME_OPEN || event->dur_us >= HUNG_US);
}

/* NULL unless the lookup failed. */
static const char *failure_of(const struct event *event)
{
    if (event->type == EVENT_FUNC && !event->failed)
        return NULL;
    if (event->type == EVENT_FUNC)
        return event->result && *event->result ? event->result : "failed";
    if (!event->rcode || !*event->rcode)
        return got_no_answer(event) ? "no answer" : NULL;
    return strcmp(event->rcode, "NOERROR") == 0 ? NULL : event->rcode;
}

static void add_slow(struct slow_lookups *slow, struct recent_lookup lookup, const char *name,
                     const struct event *event)
{
    struct recent_lookup *latest = &slow->latest[(uint64_t)lookup.tid % RECENT_SLOW_LOOKUPS];
    int64_t counted_us = 0;

    if (latest->name != 0 && latest->tid == lookup.tid && latest->run == lookup.run &&
        latest->period.to_us > lookup.period.from_us &&
        latest->period.from_us < lookup.period.to_us) {
        counted_us = period_us(latest->period);
        lookup.period = (struct period){MIN(latest->period.from_us, lookup.period.from_us),
                                        MAX(latest->period.to_us, lookup.period.to_us)};
    } else {
        slow->count++;
    }
    *latest = lookup;
    amount_add(&slow->total_us, period_us(lookup.period) - counted_us);
    amount_add(&slow->retries, event->retries);
    slow->unanswered += got_no_answer(event);
    if (!slow->worst || event->dur_us > slow->worst_us) {
        free(slow->worst);
        slow->worst = keep_text(name);
        slow->worst_us = amount(event->dur_us);
        slow->example = example_of(event);
    }
    if (event->server.version != IP_NONE && event->dur_us >= slow->server_us) {
        slow->server = event->server;
        slow->silent_server = event->silent_server;
        slow->server_us = event->dur_us;
    }
}

/* A failed lookup of `name` with a suffix, that ended as the one beginning at `next_us` began. */
static bool led_up_to(const struct recent_lookup *miss, const struct recent_lookup *found,
                      const char *name, int64_t next_us)
{
    size_t length = MIN(strcspn(name, "."), sizeof(miss->missed) - 1);

    return miss->missed[0] != '\0' && miss->kind == found->kind && miss->pid == found->pid &&
           miss->run == found->run && miss->name != found->name && miss->period.from_us < next_us &&
           miss->period.to_us <= next_us + SEARCH_STEP_US &&
           miss->period.to_us >= next_us - SEARCH_STEP_US &&
           strncasecmp(miss->missed, name, length) == 0 &&
           (miss->missed[length] == '.' || miss->missed[length] == '\0');
}

/* The names that one lookup has tried. It tries none twice, so a repeat is another lookup's. */
struct walk {
    uint64_t names[SEARCH_STEPS];
    size_t count;
};

static bool has_tried(const struct walk *walk, uint64_t name)
{
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->names[i] == name)
            return true;
    }
    return false;
}

/* The thread's own, or else any thread's, as Go's resolver moves between threads. */
static struct recent_lookup *previous_step(struct lookup_totals *totals,
                                           const struct recent_lookup *found, const char *name,
                                           const struct walk *walk)
{
    struct recent_lookup *other = NULL;

    for (size_t age = 1; age <= RECENT_LOOKUPS; age++) {
        struct recent_lookup *miss = &totals->recent[(totals->next_recent - age) % RECENT_LOOKUPS];

        if (!led_up_to(miss, found, name, found->period.from_us) || has_tried(walk, miss->name))
            continue;
        if (miss->tid == found->tid)
            return miss;
        other = other ? other : miss;
    }
    return other;
}

/* Moves the start of a lookup that succeeded back over the search list's failures before it. */
static void add_search(struct lookup_totals *totals, struct recent_lookup *found,
                       const struct event *event)
{
    struct searches *searches = &totals->searches;
    int64_t began_us = found->period.from_us;
    const struct recent_lookup *first = NULL;
    struct walk walk = {0};

    for (struct recent_lookup *miss;
         walk.count < SEARCH_STEPS && (miss = previous_step(totals, found, event->name, &walk));) {
        walk.names[walk.count++] = miss->name;
        found->period.from_us = miss->period.from_us;
        first = miss;
    }
    /* The walk for AAAA goes beside the one for A. */
    if (!first || !event->qtype || strcmp(event->qtype, "A") != 0)
        return;
    amount_add(&searches->misses, (int64_t)walk.count);
    if (began_us - found->period.from_us > searches->walks.max_us) {
        free(searches->name);
        free(searches->wrong_name);
        searches->name = keep_text(event->name);
        searches->wrong_name = keep_text(first->missed);
    }
    tally_add(&searches->walks, began_us - found->period.from_us, example_of(event));
}

void lookup_totals_add(struct lookup_totals *totals, const struct event *event)
{
    bool is_query = event->type == EVENT_DNS;
    const char *name = is_query ? event->name : event->arg;
    const char *kind = is_query ? event->qtype : event->name;
    const char *failure = failure_of(event);

    name = name ? name : "";
    kind = kind ? kind : "";

    struct lookup_stats *stats = capped_table_get_pair(&totals->names, name, kind, event->ts_us);
    stats->lookups++;
    amount_add(&stats->retries, event->retries);
    amount_add(&stats->total_us, event->dur_us);
    keep_highest(&stats->max_us, event->dur_us);
    if (failure) {
        stats->failures++;
        note_failure(stats, failure);
    }
    if (is_query) {
        histogram_add(&totals->latency, event->dur_us);
        totals->failures += failure != NULL;
    }

    struct recent_lookup lookup = {hash_name(name),
                                   hash_name(kind),
                                   event->run,
                                   event->pid,
                                   event->tid,
                                   period_ending(event->ts_us, event->dur_us),
                                   ""};
    if (event->dur_us >= DNS_SLOW_US || event->retries >= DNS_RETRIES)
        add_slow(&totals->slow, lookup, name, event);
    if (is_query && failure)
        (void)snprintf(lookup.missed, sizeof(lookup.missed), "%s", name);
    else if (is_query && event->name && event->rcode && totals->failures > 0)
        add_search(totals, &lookup, event);
    totals->recent[totals->next_recent++ % RECENT_LOOKUPS] = lookup;
}

static bool could_lead_to(const struct recent_lookup *lookup, const struct event *event,
                          int64_t began_us)
{
    return lookup->name != 0 && lookup->period.from_us <= began_us &&
           lookup->period.to_us >= began_us - CLAIM_WITHIN_US && lookup->pid == event->pid &&
           lookup->run == event->run && lookup->name == hash_name(event->host);
}

/*
 * The connecting thread's own latest lookup or, as some programs resolve in a pool, any thread's.
 */
static struct recent_lookup *likeliest(struct lookup_totals *totals, const struct event *event,
                                       int64_t began_us)
{
    struct recent_lookup *found = NULL;

    for (size_t age = 1; age <= RECENT_LOOKUPS; age++) {
        struct recent_lookup *lookup =
            &totals->recent[(totals->next_recent - age) % RECENT_LOOKUPS];

        if (!could_lead_to(lookup, event, began_us))
            continue;
        if (lookup->tid == event->tid)
            return lookup;
        found = found ? found : lookup;
    }
    return found;
}

struct period lookup_totals_claim(struct lookup_totals *totals, const struct event *event,
                                  int64_t began_us)
{
    struct recent_lookup *found = event->host ? likeliest(totals, event, began_us) : NULL;

    if (!found)
        return (struct period){0};

    struct recent_lookup latest = *found;
    struct period claimed = {latest.period.from_us, MIN(latest.period.to_us, began_us)};

    /* A and AAAA are asked together, and count as one lookup. */
    found->name = 0;
    for (struct recent_lookup *other = totals->recent; other < totals->recent + RECENT_LOOKUPS;
         other++) {
        if (other->tid == latest.tid && other->kind != latest.kind &&
            other->period.to_us >= latest.period.from_us && could_lead_to(other, event, began_us)) {
            keep_lowest(&claimed.from_us, other->period.from_us);
            other->name = 0;
        }
    }
    return claimed;
}
