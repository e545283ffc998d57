#include "analyze/analysis.h"

#include "analyze/exchange/coverage.h"
#include "analyze/exchange_evidence.h"
#include "analyze/fallbacks.h"
#include "analyze/open_connections.h"

struct analysis {
    struct totals totals;
    struct open_connections open;
    struct fallbacks fallbacks;
    int64_t call_cost_us;
};

struct analysis *analysis_create(enum group_key by, bool with_timeline)
{
    struct analysis *analysis = xcalloc(1, sizeof(*analysis));

    totals_init(&analysis->totals, by, with_timeline);
    return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
    open_connections_deinit(&analysis->open);
    totals_deinit(&analysis->totals);
    free(analysis);
}

static void add_evidence(struct analysis *analysis, const struct event *event)
{
    struct totals *totals = &analysis->totals;
    bool is_exchange = event->type == EVENT_EXCHANGE;

    if (is_exchange)
        request_totals_add(&totals->requests, event, !totals->overview.thinned);
    else if (request_totals_add_symptom(&totals->requests, event) ||
             local_totals_add(&totals->local, event))
        return;
    /* -Z and --slower save only the bad exchanges, which say nothing of their share. */
    if (is_exchange && totals->overview.thinned) {
        slow_exchanges_offer(&totals->connections.slowest_exchanges, event);
        return;
    }
    if (is_exchange && event->role == ROLE_SERVER && event->pid > 0)
        process_add_request(overview_process(&totals->overview, event), service_id_of(event));
    if (event->conn > 0 && open_connections_hold(&analysis->open, event))
        return;
    if (is_exchange && exchange_has_latency(event))
        slow_exchanges_offer(&totals->connections.slowest_exchanges, event);
    peer_totals_add_evidence(&totals->connections.peers, event);
}

static void add_connected(struct analysis *analysis, const struct event *event)
{
    struct connect_outcome failure;
    int64_t delay_us = fallbacks_add(&analysis->fallbacks, event, &failure);

    if (delay_us > 0)
        peer_totals_add_fallback(&analysis->totals.connections.peers, &failure.remote, event->netns,
                                 delay_us, (struct example){failure.conn, failure.ended_us});
}

static void add_call(struct totals *totals, const struct event *call)
{
    call_totals_add(&totals->calls, call);
    if (call->conn <= 0 && call->bytes > 0)
        peer_totals_add_call(&totals->connections.peers, call);
}

static void add_function(struct totals *totals, const struct event *event)
{
    if (event->entering)
        return;
    function_stats_add(&totals->functions, event);
    if (event->arg && *event->arg && EVENT_HAS(event, dur_us))
        lookup_totals_add(&totals->lookups, event);
}

static NEVER_INLINE void add_by_type(struct analysis *analysis, const struct event *event)
{
    struct totals *totals = &analysis->totals;

    switch (event->type) {
    case EVENT_START:
        analysis->open.may_lack_ends |= coverage_of(event).may_lack_ends;
        break;
    case EVENT_CONNECTED:
        add_connected(analysis, event);
        break;
    case EVENT_SAMPLE:
        if (event->tcp.state == STATE_LISTEN || (event->proto == PROTO_UDP && event->drops > 0))
            peer_totals_add_listener(&totals->connections.peers, event);
        else if (sample_is_of_a_lost_reply(event))
            peer_totals_add_evidence(&totals->connections.peers, event);
        break;
    case EVENT_DNS:
        lookup_totals_add(&totals->lookups, event);
        break;
    case EVENT_FUNC:
        add_function(totals, event);
        break;
    case EVENT_EXCHANGE:
    case EVENT_SYMPTOM:
        add_evidence(analysis, event);
        break;
    case EVENT_BLOCKED:
        local_totals_add(&totals->local, event);
        break;
    default:
        break;
    }
}

/* A limit's or a spin's record may name a connection that has failed or ended. */
static bool follows_its_connection(const struct event *event)
{
    return event->conn > 0 && (event->type != EVENT_SYMPTOM || EVENT_HAS(event, role));
}

void analysis_add(struct analysis *analysis, const struct event *event)
{
    struct totals *totals = &analysis->totals;
    int64_t retrans = 0;

    if (event->type == EVENT_TICK)
        return;
    overview_add(&totals->overview, event);
    if (event->tcp.fresh)
        rtt_groups_add(&totals->rtt, event);
    if (follows_its_connection(event))
        retrans =
            open_connections_add(&analysis->open, event, &totals->connections, &totals->lookups);
    if (event->type == EVENT_SYSCALL)
        add_call(totals, event);
    else
        add_by_type(analysis, event);
    if (totals->timeline)
        timeline_add(totals->timeline, event, retrans);
}

void analysis_mark_partial(struct analysis *analysis, const char *reason)
{
    overview_mark_partial(&analysis->totals.overview, reason);
}

void analysis_set_call_cost(struct analysis *analysis, int64_t call_cost_us)
{
    analysis->call_cost_us = amount(call_cost_us);
}

int64_t analysis_call_cost_us(const struct analysis *analysis)
{
    return analysis->call_cost_us;
}

const struct overview *analysis_overview(const struct analysis *analysis)
{
    return &analysis->totals.overview;
}

static void add_open_exchange(struct totals *snapshot, const struct event *exchange)
{
    if (exchange->unsure)
        return;
    if (exchange->role == ROLE_SERVER && exchange->pid > 0)
        process_add_request(overview_process(&snapshot->overview, exchange),
                            service_id_of(exchange));
    request_totals_add(&snapshot->requests, exchange, true);
    peer_totals_add_evidence(&snapshot->connections.peers, exchange);
}

void analysis_snapshot_with(const struct analysis *analysis, const struct event_list *open,
                            struct totals *snapshot)
{
    totals_copy(snapshot, &analysis->totals);
    open_connections_count(&analysis->open, &snapshot->connections);
    for (size_t i = 0; i < open->count; i++)
        add_open_exchange(snapshot, open->items[i]);
    peer_totals_finish(&snapshot->connections.peers);
}

void analysis_snapshot(const struct analysis *analysis, struct totals *snapshot)
{
    analysis_snapshot_with(analysis, &(struct event_list){0}, snapshot);
}
