#include "analyze/exchange/upstream.h"

#include "analyze/exchange/lease.h"
#include "analyze/exchange/storage.h"
#include "analyze/exchange/traceparent.h"

/* A request left open this long, as a long poll is, no longer dilutes the others' shares. */
#define COUNTED_FOR_US (10 * US_PER_SECOND)

static void stop_counting(struct process *process, struct exchange *request)
{
    if (!request->in.counted)
        return;
    request->in.counted = false;
    process->load.inbound--;
    process->load.covered -= request->in.upstream->open_children > 0;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a counted request is in the list. */
    DL_DELETE(process->requests, request);
}

static void advance(struct process *process, int64_t now_us)
{
    load_advance(&process->load, now_us);
    while (process->requests && now_us - process->requests->asked_us > COUNTED_FOR_US)
        stop_counting(process, process->requests);
}

static void cover_until(struct exchange *request, int64_t now_us)
{
    struct upstream_use *upstream = edit_upstream(request);

    upstream->covered_until_us = MAX(request_covered_until_us(request), now_us);
    upstream->saturated_us = request->conversation->process->load.totals.saturated_us;
}

void upstream_note_load(struct exchange *request)
{
    const struct load *load = &request->conversation->process->load;

    request->in.requests_before = load->requests;
    if (load_has_totals(load))
        edit_upstream(request)->load = load->totals;
}

void upstream_request_read(const struct step *step, struct exchange *request)
{
    struct process *process = request->conversation->process;
    struct thread *thread = step->thread;

    advance(process, step->now_us);
    if (request->pieces == 1) {
        request->in.counted = true;
        process->load.inbound++;
        process->load.requests++;
        process->serves = true;
        DL_APPEND(process->requests, request);
        thread->is_loop |= ++thread->open_requests > 1;
        thread->request = request;
    }
    request->far_us = 0;
    upstream_note_load(request);
    if (request->in.upstream != &no_upstream_use)
        cover_until(request, step->now_us);
}

/*
 * Go and Java make a request wait for a lookup of its name that another has begun. It then goes on,
 * at `now_us`, soon after that lookup ends.
 */
static int64_t time_behind_lookups(const struct exchange *request, int64_t now_us)
{
    const struct period *lookups = &request->conversation->process->slow_lookups;
    int64_t during_us = amount(MIN(lookups->to_us, now_us) -
                               MAX(lookups->from_us, request_covered_until_us(request)));

    return (now_us - lookups->to_us) * 4 < during_us ? during_us : 0;
}

/* A child that outlives its parent either timed out or was never the parent's at all. */
static void judge_open_children(struct workspace *workspace, struct exchange *request,
                                int64_t now_us)
{
    bool any_sure = false;
    struct exchange *child = NULL;

    DL_FOREACH2 (request->in.upstream->children, child, out.next_sibling) {
        if (child->out.count != UPSTREAM_LINKED)
            continue;

        struct thread *thread =
            threads_find(&workspace->threads, request->conversation->run->number, child->tid);
        bool is_own = child->tid == request->tid || request->conversation->process->migrates;

        if (thread && !is_own)
            thread->sent_idly++;
        any_sure |= is_own;
        child->out.awaited |= now_us - child->asked_us >= UNANSWERED_US;
    }
    if (any_sure)
        amount_add(&request->far_us, now_us - request_covered_until_us(request));
    else
        request_add_doubt(request, now_us - request_covered_until_us(request));
}

void upstream_request_done(struct workspace *workspace, struct exchange *request, int64_t now_us)
{
    struct process *process = request->conversation->process;
    struct thread *thread = threads_find(&workspace->threads, process->key.run, request->tid);

    load_advance(&process->load, now_us);
    if (request->in.upstream->open_children > 0)
        judge_open_children(workspace, request, now_us);
    else
        request_add_doubt(request, time_behind_lookups(request, now_us));
    stop_counting(process, request);
    lease_release(request, now_us);
    if (now_us - request->asked_us >= UNANSWERED_US)
        process->slow_request = (struct period){request->asked_us, now_us};
    if (!thread)
        return;
    thread->open_requests = MAX(thread->open_requests - 1, 0);
    if (thread->request == request)
        thread->request = NULL;
}

/* The request that the thread is working for, or NULL if that is not sure. */
static struct exchange *find_parent(const struct thread *thread, enum link_basis *basis)
{
    const struct process *process = thread->process;

    *basis = LINK_THREAD;
    if (thread->open_requests == 1 && thread->request && !process->migrates)
        return thread->request;
    *basis = LINK_SOLE;
    return process->load.inbound == 1 ? process->requests : NULL;
}

static bool may_serve_a_request(const struct thread *thread)
{
    return thread->open_requests > 0 ||
           (thread->process->load.inbound > 0 &&
            (thread->process->migrates || !thread_works_in_background(thread)));
}

static void add_linked_wait(struct exchange *parent, struct period wait)
{
    if (parent->phase != EXCHANGE_ASKING || parent->in.upstream->open_children > 0)
        return;
    amount_add(&parent->far_us, wait.to_us - MAX(wait.from_us, request_covered_until_us(parent)));
    cover_until(parent, wait.to_us);
}

static uint64_t peer_hash(const struct conversation *conversation)
{
    uint64_t hash = conversation->remote.port;
    uint64_t words[2];

    if (conversation_is_unix(conversation))
        return hash_name(conversation->location->name ? conversation->location->name : "");
    memcpy(words, conversation->remote.address.bytes, sizeof(words));
    return ((hash * 31 + words[0]) * 31 + words[1]) << 1 | 1;
}

/* How long the parent did nothing before this child, if the child's pool was full meanwhile. */
static int64_t wait_for_pool(const struct exchange *parent, const struct exchange *child)
{
    const struct load *load = &child->conversation->process->load;
    int64_t idle_us = amount(child->began_us - request_covered_until_us(parent));
    int64_t saturated_us = load->totals.saturated_us - parent->in.upstream->saturated_us;

    return load_pool_was_full(load, child->out.pool_slot) &&
                   reaches_percent(saturated_us, POOL_FULL_PERCENT, idle_us)
               ? idle_us
               : 0;
}

static void adopt(const struct step *step, struct exchange *parent, struct exchange *child)
{
    struct upstream_use *upstream = edit_upstream(parent);

    child->out.parent = parent;
    child->out.parent_id = parent->id;
    DL_APPEND2(upstream->children, child, out.prev_sibling, out.next_sibling);
    upstream->queries += child->phase == EXCHANGE_ASKING && upstream->queries < INT32_MAX / 2;
    if (upstream->open_children == 0) {
        child->out.pool_us = wait_for_pool(parent, child);
        lease_take(parent, child, amount(child->began_us - request_covered_until_us(parent)));
        amount_add(&upstream->doubt_us,
                   MAX(child->out.pool_us, time_behind_lookups(parent, child->began_us)));
        add_linked_wait(parent, (struct period){step->began_us, step->now_us});
        parent->conversation->process->load.covered += parent->in.counted;
    }
    upstream->open_children++;
}

/* An event loop sends its long polls from the thread that serves requests, and so amid them. */
static bool renews_a_poll(const struct exchange *exchange)
{
    return exchange->conversation->polls && exchange->between_us < SLOW_US;
}

void upstream_begin(const struct step *step, struct exchange *exchange)
{
    struct process *process = exchange->conversation->process;
    struct outbound *out = &exchange->out;
    enum link_basis basis = LINK_TRACEPARENT;

    if (!process->serves)
        return;
    advance(process, step->now_us);
    step->thread->sent++;
    step->thread->sent_idly += process->load.inbound == 0 && step->thread->open_requests == 0;

    struct exchange *parent = traceparent_find_parent(exchange);
    out->serving = parent || (may_serve_a_request(step->thread) && !renews_a_poll(exchange));
    if (!out->serving)
        return;
    if (!parent)
        parent = find_parent(step->thread, &basis);
    out->pool_slot = (int8_t)load_find_pool(&process->load, peer_hash(exchange->conversation));
    out->link = basis;
    out->count = parent ? UPSTREAM_LINKED : UPSTREAM_SHARED;
    if (parent)
        adopt(step, parent, exchange);

    int64_t waited_us = load_begin_outbound(&process->load, out->pool_slot, parent != NULL);
    if (out->pool_slot != NO_POOL)
        out->pool_size = (int16_t)MIN(process->load.pools[out->pool_slot].limit, INT16_MAX);
    if (parent)
        return;
    out->pool_us = waited_us;
    load_add_past_wait(&process->load, (struct period){step->began_us, step->now_us});
    if (exchange->phase == EXCHANGE_ASKING)
        load_add_query(&process->load);
}

static void end_linked_wait(struct exchange *parent, int64_t now_us, int64_t unread_us)
{
    struct upstream_use *upstream = edit_upstream(parent);

    if (--upstream->open_children > 0 || parent->phase != EXCHANGE_ASKING)
        return;

    int64_t waited_us = amount(now_us - request_covered_until_us(parent));
    parent->conversation->process->load.covered -= parent->in.counted;
    amount_add(&parent->far_us, waited_us);
    amount_add(&upstream->replies_unread_us, MIN(unread_us, waited_us));
    cover_until(parent, now_us);
}

/* Whether some inbound request was open for long after the exchange had been sent. */
static bool kept_a_request_waiting(const struct exchange *exchange, int64_t now_us)
{
    const struct process *process = exchange->conversation->process;
    struct period slow = process->slow_request;

    if (process->requests && process->requests->asked_us <= exchange->began_us)
        slow = (struct period){process->requests->asked_us, now_us};
    return slow.from_us <= exchange->began_us && slow.to_us - exchange->asked_us >= UNANSWERED_US;
}

void upstream_end(struct exchange *exchange, int64_t now_us, int64_t unread_us)
{
    struct load *load = &exchange->conversation->process->load;
    struct outbound *out = &exchange->out;

    if (out->count == UPSTREAM_NOT_COUNTED)
        return;
    load_advance(load, now_us);
    load_end_outbound(load, out->pool_slot, out->count == UPSTREAM_LINKED);
    if (out->count == UPSTREAM_SHARED) {
        load_add_unread(load, unread_us);
        load_note_wait(load, (struct period){exchange->began_us, now_us - unread_us});
        out->awaited |= kept_a_request_waiting(exchange, now_us);
    } else if (out->parent) {
        out->awaited |= out->parent->phase == EXCHANGE_ASKING;
        end_linked_wait(out->parent, now_us, unread_us);
    }
    out->count = UPSTREAM_NOT_COUNTED;
}

void upstream_note_reply(struct exchange *exchange, int64_t now_us)
{
    struct conversation *conversation = exchange->conversation;

    conversation->polls = conversation->process->serves &&
                          now_us - exchange->asked_us >= UNANSWERED_US &&
                          (renews_a_poll(exchange) ||
                           !(exchange->out.awaited || kept_a_request_waiting(exchange, now_us)));
}

bool upstream_may_hold_a_request(const struct exchange *exchange)
{
    const struct exchange *oldest = exchange->conversation->process->requests;

    if (exchange->out.parent_id != 0)
        return exchange->out.parent && exchange->out.parent->phase == EXCHANGE_ASKING;
    return exchange->out.serving && oldest && oldest->asked_us <= exchange->began_us;
}

void upstream_note_failure(struct exchange *exchange)
{
    if (exchange->out.parent)
        exchange->out.parent->in.met_failure = true;
    exchange->conversation->process->load.totals.failures += exchange->out.serving;
}

void upstream_add_wait(struct exchange *exchange, struct period wait)
{
    if (exchange->out.parent)
        add_linked_wait(exchange->out.parent, wait);
    else if (exchange->out.serving && exchange->out.parent_id == 0)
        load_add_past_wait(&exchange->conversation->process->load, wait);
}

static void note_slow_lookup(struct process *process, struct period lookup)
{
    struct period *latest = &process->slow_lookups;

    if (period_us(lookup) < DNS_SLOW_US)
        return;
    if (lookup.from_us <= latest->to_us + HANDOVER_US)
        lookup.from_us = MIN(lookup.from_us, latest->from_us);
    *latest = lookup;
}

void upstream_add_lookup(struct thread *thread, struct period lookup)
{
    struct process *process = thread->process;
    enum link_basis basis = LINK_THREAD;

    advance(process, lookup.to_us);
    if (!may_serve_a_request(thread))
        return;
    note_slow_lookup(process, lookup);

    /* The questions for A and AAAA go together, and so must not both be counted. */
    struct period wait = {MAX(lookup.from_us, thread->looked_up_until_us), lookup.to_us};
    struct exchange *parent = find_parent(thread, &basis);
    thread->looked_up_until_us = lookup.to_us;
    if (parent)
        add_linked_wait(parent, lookup);
    else
        load_add_past_wait(&process->load, wait);
}

void upstream_forget(struct exchange *exchange)
{
    if (!conversation_is_client(exchange->conversation)) {
        for (struct exchange *child = exchange->in.upstream->children; child;
             child = child->out.next_sibling)
            child->out.parent = NULL;
    } else if (exchange->out.parent) {
        struct upstream_use *upstream = edit_upstream(exchange->out.parent);

        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): its parent lists it. */
        DL_DELETE2(upstream->children, exchange, out.prev_sibling, out.next_sibling);
    }
}
