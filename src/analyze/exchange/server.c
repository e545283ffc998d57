#include "analyze/exchange/server.h"

#include "analyze/exchange/storage.h"
#include "analyze/exchange/transfer.h"
#include "analyze/exchange/unread.h"
#include "analyze/exchange/upstream.h"

/* A thread that is on or waiting for a CPU this much of the time is itself the bottleneck. */
#define SATURATED_THREAD_PERCENT 70
#define TIMES_AVERAGE_QUERIES 4

void server_read_request(const struct step *step, struct exchange *exchange)
{
    struct inbound *in = &exchange->in;

    if (exchange->pieces == 1) {
        struct usage unread = unread_account(step, exchange, exchange->began_us);

        in->runq_us = unread.runq_us;
        in->calls = small_amount(unread.calls);
    }
    in->usage = step->thread->history.total;
    transfer_note_request(exchange, step->now_us);
    in->incomplete = false;
    upstream_request_read(step, exchange);
}

/* A span of the server's time, and the evidence about it. */
struct span {
    struct period period;
    int64_t rest_us;           /* less its linked upstream time */
    struct load_totals gained; /* by the process, during it */
    int64_t requests;          /* that the process began meanwhile */
    int64_t running_us;        /* its thread was on a CPU or waiting for one */
    bool is_dedicated;         /* its thread had no other request to work on */
};

static struct load_totals gained_since(const struct load_totals *then, const struct load *load)
{
    const struct load_totals *now = &load->totals;

    return (struct load_totals){
        .shared_us = amount(now->shared_us - then->shared_us),
        .unread_us = amount(now->unread_us - then->unread_us),
        .milli_queries = amount(now->milli_queries - then->milli_queries),
        .queries = amount(now->queries - then->queries),
        .outbound_us = amount(now->outbound_us - then->outbound_us),
        .saturated_us = amount(now->saturated_us - then->saturated_us),
        .failures = amount(now->failures - then->failures),
        .untimed_sends = amount(now->untimed_sends - then->untimed_sends),
    };
}

/* Of the time that no upstream of its own explains, how much may have been a wait for another's. */
static int64_t time_in_doubt(const struct exchange *exchange, const struct span *span,
                             int64_t shared_us)
{
    const struct load *load = &exchange->conversation->process->load;
    int64_t doubt_us = exchange->in.upstream->doubt_us;
    int64_t blocked_us = span->gained.saturated_us - exchange->far_us;
    bool may_have_backed_off =
        span->is_dedicated ? exchange->in.met_failure : span->gained.failures > 0;

    if (span->gained.untimed_sends > 0 || may_have_backed_off ||
        (blocked_us > 0 && reaches_percent(blocked_us, POOL_FULL_PERCENT, span->rest_us)))
        return span->rest_us;
    if (span->rest_us >= SLOW_US)
        keep_highest(&doubt_us, load_long_waits_within(load, span->period));
    return MIN(MAX(doubt_us, shared_us), span->rest_us);
}

/*
 * A request that is stuck gets a share of the queries of all those that pass it. So its own are
 * taken to be no more than a few times the average, and none if one long wait explains it.
 */
static int32_t shared_queries(const struct exchange *exchange, const struct span *span)
{
    const struct load *load = &exchange->conversation->process->load;
    int64_t share = (span->gained.milli_queries + 500) / 1000;

    if (share >= CHATTY_QUERIES &&
        (exchange->in.upstream->open_children > 0 ||
         load_long_waits_within(load, span->period) * 2 >= span->rest_us))
        return 0;
    return small_amount(
        MIN(share, TIMES_AVERAGE_QUERIES * span->gained.queries / (span->requests + 1)));
}

static void place_rest(struct exchange *exchange, const struct span *span)
{
    int64_t shared_us = MIN(span->gained.shared_us, span->rest_us);
    int64_t own_us = span->rest_us - time_in_doubt(exchange, span, shared_us);
    int64_t unread_us = MIN(exchange->in.upstream->replies_unread_us, exchange->far_us);

    /* Another thread's exchange is not a dedicated thread's upstream, though it may wait for it. */
    if (!span->is_dedicated) {
        int32_t queries = shared_queries(exchange, span);

        exchange->far_us += shared_us;
        unread_us += MIN(span->gained.unread_us, shared_us);
        if (queries > 0)
            edit_upstream(exchange)->queries += queries;
    }
    if (span->is_dedicated ||
        reaches_percent(span->running_us, SATURATED_THREAD_PERCENT, period_us(span->period)))
        own_us = MAX(own_us, MIN(span->running_us, period_us(span->period) - exchange->far_us));
    exchange->in.own_us = own_us;
    exchange->far_us -= unread_us;
    amount_add(&exchange->unread_us, unread_us);
}

static void note_usage(struct exchange *exchange, struct span *span, const struct thread *reader,
                       const struct thread *replier)
{
    struct inbound *in = &exchange->in;
    const struct thread *worker = replier ? replier : reader;

    if (!worker) {
        in->usage = (struct usage){0};
        return;
    }
    in->usage = worker == reader ? usage_between(&in->usage, &reader->history.total)
                                 : history_since(&worker->history, span->period.from_us);
    in->has_usage = exchange->conversation->run->coverage.has_thread_times && worker == reader;
    if (worker == reader) {
        span->running_us = in->usage.cpu_us + in->usage.runq_us;
        amount_add(&in->runq_us, MIN(in->usage.runq_us, period_us(span->period)));
    }
}

/* Requests that queue for this thread are then waiting for the same thing as this one was. */
static void excuse_thread(struct thread *thread, const struct exchange *exchange,
                          const struct span *span)
{
    int64_t excused_us = MIN(span->rest_us, exchange->in.usage.busy_us) - exchange->in.own_us;

    thread->history.total.busy_us -= MIN(amount(excused_us), thread->history.total.busy_us);
}

/* Places what is left of the span, and returns how much of it was local. */
static int64_t place_span(struct exchange *exchange, const struct span *span, struct thread *reader)
{
    int64_t unread_before_us = exchange->unread_us;

    /* With no upstream and no time for a long wait, nothing puts any of it in doubt. */
    if (exchange->in.upstream == &no_upstream_use && span->rest_us < SLOW_US) {
        exchange->in.own_us = span->rest_us;
        return span->rest_us;
    }
    place_rest(exchange, span);
    if (span->is_dedicated)
        excuse_thread(reader, exchange, span);
    return exchange->in.own_us + exchange->unread_us - unread_before_us;
}

void server_settle(struct workspace *workspace, struct exchange *exchange,
                   const struct thread *replier, int64_t until_us)
{
    struct process *process = exchange->conversation->process;
    struct thread *reader = threads_find(&workspace->threads, process->key.run, exchange->tid);
    struct inbound *in = &exchange->in;
    struct span span = {.period = {exchange->asked_us, MAX(until_us, exchange->asked_us)}};
    int64_t span_us = period_us(span.period);

    process->migrates |= replier && replier != reader;
    upstream_request_done(workspace, exchange, span.period.to_us);
    exchange->far_us = MIN(exchange->far_us, span_us);
    span.rest_us = span_us - exchange->far_us;
    if (load_has_totals(&process->load))
        span.gained = gained_since(&in->upstream->load, &process->load);
    span.requests = process->load.requests - in->requests_before;
    span.is_dedicated = reader && !reader->is_loop && !process->migrates;
    note_usage(exchange, &span, reader, replier);
    upstream_note_load(exchange);
    /* A pipelined request cannot be answered until there is room for the reply before it. */
    if (in->incomplete || transfer_was_full(exchange, span.period)) {
        amount_add(&exchange->transfer_us, span.rest_us);
        return;
    }

    int64_t local_us = place_span(exchange, &span, reader);
    in->calls += small_amount(
        amount_scaled(in->usage.calls, local_us, span.is_dedicated ? local_us : span_us));
    if (local_us < SLOW_US)
        return;

    int64_t stalled_us = stalled_during(workspace, exchange->conversation, span.period, true);
    exchange_add_stall(exchange, MIN(local_us, stalled_us));
}

int64_t server_pause_upstream_us(const struct step *step, struct exchange *exchange,
                                 struct period pause)
{
    struct load *load = &exchange->conversation->process->load;

    load_advance(load, step->now_us);

    struct load_totals gained = gained_since(&exchange->in.upstream->load, load);
    int64_t busy_us = history_since(&step->thread->history, pause.from_us).busy_us;

    /* The load leaves out what is asked for a request whose reply has begun. */
    keep_highest(&gained.outbound_us, step->thread->heard_reply_us - pause.from_us - busy_us);
    return MIN(gained.untimed_sends > 0 ? AMOUNT_MAX : gained.outbound_us, period_us(pause));
}
