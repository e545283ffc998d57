#include "analyze/findings/causes.h"

#include "analyze/findings/tiers.h"

#define NO_CAUSE SIZE_MAX

typedef bool relation(const struct finding *symptom, const struct finding *cause);

static bool same_subject(const struct finding *symptom, const struct finding *cause)
{
    return symptom->suspect.symptoms == cause->suspect.symptoms;
}

static bool covers_it(const struct finding *symptom, const struct finding *cause)
{
    return same_subject(symptom, cause) &&
           reaches_percent(cause->cost_us, STARVED_PERCENT, symptom->cost_us);
}

static bool always(const struct finding *symptom, const struct finding *cause)
{
    (void)symptom;
    (void)cause;
    return true;
}

/* The traced service that a finding is about, or whose call to a server it is about. */
static const struct service_stats *tier_of(const struct finding *finding)
{
    const struct suspect *suspect = &finding->suspect;

    return suspect->peer ? caller_of(suspect->totals, suspect->peer) : suspect->service;
}

/* A finding about the whole trace may be any tier's. */
static bool is_in(const struct finding *finding, const struct service_stats *service)
{
    return service && (!finding->suspect.symptoms || tier_of(finding) == service);
}

static bool is_weighty(const struct finding *cause, int64_t against_us)
{
    return cause->failed || reaches_percent(cause->cost_us, SHARE_PERCENT, against_us);
}

static int64_t handling_us(const struct symptoms *served)
{
    return served->own_us + served->upstream_us + served->unknown_us;
}

/* Quick handlers that cannot keep up are too few. Slow ones are the trouble themselves. */
static bool holds_the_workers(const struct finding *symptom, const struct finding *cause)
{
    const struct service_stats *service = symptom->suspect.service;

    return is_in(cause, service) && is_weighty(cause, handling_us(&service->symptoms)) &&
           (handling_us(&service->symptoms) >=
                amount_times(HOLDS_LONG_US, service->symptoms.exchanges) ||
            (service->symptoms.waits.max_us >= HUNG_US && cause->suspect.symptoms &&
             tally_mean_us(&cause->suspect.symptoms->very_slow) >= HOLDS_LONG_US));
}

static bool is_about_clients_of(const struct finding *finding, const struct service_stats *service)
{
    const struct peer_stats *peer = finding->suspect.peer;

    return peer ? peer->key.role == ROLE_SERVER && peer->key.proto == service->proto &&
                      peer->key.port == service->port && peer->run == service->run
                : finding->suspect.service == service;
}

/* The workers spent most of their time blocked in sends, and the cause accounts for its share. */
static bool holds_them_in_sends(const struct finding *symptom, const struct finding *cause)
{
    const struct service_stats *service = symptom->suspect.service;
    const struct tally *held = &cause->suspect.symptoms->long_sends;

    return is_about_clients_of(cause, service) && held->count > 0 &&
           reaches_percent(cause->cost_us, SHARE_PERCENT, held->total_us) &&
           service->symptoms.long_sends.total_us > handling_us(&service->symptoms);
}

/* A connection that has only just met the black hole has sent one probe, which passes for loss. */
static bool are_its_first_probes(const struct finding *symptom, const struct finding *cause)
{
    const struct symptoms *seen = symptom->suspect.symptoms;

    return same_subject(symptom, cause) && cause->suspect.peer && seen->out_of_order == 0 &&
           seen->resent_us == 0 && seen->resent <= seen->unacknowledged.count;
}

static bool holds_the_pool(const struct finding *symptom, const struct finding *cause)
{
    return cause->suspect.peer && tier_of(cause) == tier_of(symptom) &&
           (cause->failed || tally_mean_us(&cause->suspect.symptoms->slow) >= HOLDS_LONG_US);
}

/* Not every wait for a pool is recognised, and the rest look like a handler that sleeps. */
static bool may_be_the_same_wait(const struct finding *symptom, const struct finding *cause)
{
    return tier_of(cause) == tier_of(symptom) && cause->cost_us >= symptom->cost_us &&
           symptom->suspect.symptoms->slow_cpu_us * 2 < symptom->cost_us;
}

/* The pool's finding gives the server's time too, which is short beside the wait for a turn. */
static bool is_small_beside_its_queue(const struct finding *symptom, const struct finding *cause)
{
    return same_subject(symptom, cause) && cause->cost_us >= 2 * symptom->cost_us &&
           tally_mean_us(&symptom->suspect.symptoms->slow) < VERY_SLOW_US;
}

static bool may_be_its_requests(const struct finding *symptom, const struct finding *cause)
{
    return same_subject(symptom, cause) && symptom->doubt;
}

/* Where nothing is answered, those sockets are open because their handlers have yet to finish. */
static bool are_its_requests(const struct finding *symptom, const struct finding *cause)
{
    return may_be_its_requests(symptom, cause) && symptom->suspect.symptoms->answered.count == 0;
}

static bool may_be_hung_requests(const struct finding *symptom, const struct finding *cause)
{
    return may_be_its_requests(symptom, cause) && !cause->doubt;
}

/* One blocked send can hold up any number of requests, so its cost is set against one of them. */
static bool blocks_the_service(const struct finding *symptom, const struct finding *cause)
{
    return cause->suspect.peer && is_in(cause, symptom->suspect.service) &&
           cause->suspect.symptoms->window_shut_us * 2 >=
               MAX(symptom->suspect.symptoms->hung.max_us, HUNG_US);
}

static bool delays_the_service(const struct finding *symptom, const struct finding *cause)
{
    const struct service_stats *service = symptom->suspect.service;

    /* A server that has hung stops accepting too. */
    if (cause->rule == &accept_queue_rule && cause->suspect.symptoms->accept_waits.count == 0)
        return false;
    return is_in(cause, service) && cause->rule != &connection_churn_rule &&
           (cause->rule == &busy_loop_rule ||
            (cause->rule == &close_wait_leak_rule && !cause->doubt) || cause->failed ||
            reaches_percent(cause->cost_us, 5, symptom->cost_us));
}

static bool is_at_the_far_end(const struct finding *symptom, const struct finding *cause)
{
    const struct suspect *near = &symptom->suspect;
    const struct service_stats *far = near->peer ? far_end_of(near->totals, near->peer) : NULL;

    return far && cause->suspect.peer != near->peer && is_in(cause, far) &&
           (is_weighty(cause, symptom->cost_us) || cause->rule == &accept_queue_rule);
}

static bool was_the_first_address(const struct finding *symptom, const struct finding *cause)
{
    return same_subject(symptom, cause) && cause->suspect.symptoms->fallbacks.count * 2 >=
                                               symptom->suspect.symptoms->failures.count;
}

/* The first row that holds decides. A NULL cause is any finding. */
static const struct explanation {
    const struct rule *symptom;
    const struct rule *cause;
    relation *holds;
    bool replaces; /* the symptom would blame the wrong party, or say the same again */
} explanations[] = {
    {&slow_self_rule, &cpu_wait_rule, covers_it, true},
    {&slow_self_rule, &self_stall_rule, covers_it, true},
    {&self_stall_rule, &cpu_wait_rule, covers_it, true},
    {&slow_self_rule, &pool_wait_rule, may_be_the_same_wait, true},
    {&slow_peer_rule, &pool_wait_rule, is_small_beside_its_queue, true},
    {&slow_peer_rule, &queueing_rule, covers_it, true},
    {&close_wait_leak_rule, &no_reply_rule, are_its_requests, true},
    {&packet_loss_rule, &black_hole_rule, are_its_first_probes, true},
    {&distant_peer_rule, &queueing_rule, covers_it, true},
    {&connection_errors_rule, &address_fallback_rule, was_the_first_address, true},

    {&slow_peer_rule, NULL, is_at_the_far_end, false},
    {&no_reply_rule, NULL, is_at_the_far_end, false},
    {&syn_retransmit_rule, NULL, is_at_the_far_end, false},
    {&connection_errors_rule, NULL, is_at_the_far_end, false},
    {&receive_window_rule, NULL, is_at_the_far_end, false},

    {&no_reply_rule, &no_reply_rule, delays_the_service, false},
    {&no_reply_rule, &receive_window_rule, blocks_the_service, false},
    {&no_reply_rule, NULL, delays_the_service, false},
    {&no_reply_rule, &receive_window_rule, same_subject, false},
    /* When a path dies, the requests that it had already acknowledged wait longest. */
    {&no_reply_rule, &black_hole_rule, covers_it, false},
    {&close_wait_leak_rule, &no_reply_rule, may_be_hung_requests, false},
    {&accept_queue_rule, &local_limit_rule, always, false},
    {&accept_queue_rule, &cpu_wait_rule, same_subject, false},
    {&accept_queue_rule, &self_stall_rule, same_subject, false},
    {&accept_queue_rule, &no_reply_rule, same_subject, false},
    {&accept_queue_rule, &receive_window_rule, holds_them_in_sends, false},
    {&accept_queue_rule, &send_buffer_rule, holds_them_in_sends, false},
    {&accept_queue_rule, &packet_loss_rule, holds_them_in_sends, false},
    {&accept_queue_rule, NULL, holds_the_workers, false},
    {&pool_wait_rule, &no_reply_rule, holds_the_pool, false},
    {&pool_wait_rule, &black_hole_rule, holds_the_pool, false},
    {&pool_wait_rule, &slow_peer_rule, holds_the_pool, false},
    {&pool_wait_rule, &chatty_rule, same_subject, false},
    {&connection_errors_rule, &black_hole_rule, same_subject, false},
    {&connection_errors_rule, &stale_connection_rule, same_subject, false},
    {&syn_retransmit_rule, &packet_loss_rule, same_subject, false},
    {&slow_dns_rule, &dns_search_rule, covers_it, false},
    {&distant_peer_rule, &chatty_rule, same_subject, false},
    {&distant_peer_rule, &connection_churn_rule, covers_it, false},
    {&local_limit_rule, &close_wait_leak_rule, always, false},
};

/* A finding's place among the others. */
struct node {
    size_t cause;
    bool dropped;
    bool placed;
    bool failed; /* it or one of its symptoms, as is the cost the highest among them */
    int64_t cost_us;
};

struct ranking_state {
    struct finding *findings;
    struct node *nodes;
    size_t count;
};

static bool leads_to(const struct node *nodes, size_t from, size_t to)
{
    while (from != NO_CAUSE && from != to)
        from = nodes[from].cause;
    return from == to;
}

static void apply(struct ranking_state *state, const struct explanation *row, size_t index)
{
    struct node *node = &state->nodes[index];

    for (size_t other = 0; other < state->count && node->cause == NO_CAUSE && !node->dropped;
         other++) {
        const struct finding *cause = &state->findings[other];

        if (state->nodes[other].dropped || (row->cause && cause->rule != row->cause) ||
            leads_to(state->nodes, other, index) || !row->holds(&state->findings[index], cause))
            continue;
        node->dropped = row->replaces;
        node->cause = row->replaces ? NO_CAUSE : other;
    }
}

static void weigh(struct ranking_state *state)
{
    for (size_t i = 0; i < state->count; i++) {
        struct finding *finding = &state->findings[i];

        if (state->nodes[i].dropped)
            continue;
        if (state->nodes[i].cause != NO_CAUSE)
            finding->because = state->findings[state->nodes[i].cause].rule;
        for (size_t at = i; at != NO_CAUSE; at = state->nodes[at].cause) {
            state->nodes[at].failed |= finding->failed;
            keep_highest(&state->nodes[at].cost_us, finding->cost_us);
        }
    }
}

/* The weightiest of the findings that `cause` explains and that have not been placed. */
static size_t next_under(const struct ranking_state *state, size_t cause)
{
    size_t best = NO_CAUSE;

    for (size_t i = 0; i < state->count; i++) {
        const struct node *node = &state->nodes[i];

        if (node->dropped || node->placed || node->cause != cause)
            continue;
        if (best == NO_CAUSE || node->failed > state->nodes[best].failed ||
            (node->failed == state->nodes[best].failed &&
             node->cost_us > state->nodes[best].cost_us))
            best = i;
    }
    return best;
}

static size_t place(struct ranking_state *state, struct finding *ranked)
{
    size_t placed = 0;

    for (size_t at = NO_CAUSE, next;
         (next = next_under(state, at)) != NO_CAUSE || at != NO_CAUSE;) {
        if (next == NO_CAUSE) {
            at = state->nodes[at].cause;
            continue;
        }
        ranked[placed++] = state->findings[next];
        state->nodes[next].placed = true;
        at = next;
    }
    return placed;
}

size_t rank_by_cause(struct finding *findings, size_t count)
{
    struct ranking_state state = {findings, xcalloc(count + 1, sizeof(struct node)), count};
    struct finding *ranked = xcalloc(count + 1, sizeof(*ranked));

    for (size_t i = 0; i < count; i++)
        state.nodes[i].cause = NO_CAUSE;
    for (const struct explanation *row = explanations; row < explanations + COUNT_OF(explanations);
         row++) {
        for (size_t i = 0; i < count; i++) {
            if (findings[i].rule == row->symptom)
                apply(&state, row, i);
        }
    }
    weigh(&state);
    for (size_t i = 0; i < count; i++) {
        if (state.nodes[i].dropped)
            finding_deinit(&findings[i]);
    }
    count = place(&state, ranked);
    for (size_t i = 0; i < count; i++)
        findings[i] = ranked[i];
    free(ranked);
    free(state.nodes);
    return count;
}
