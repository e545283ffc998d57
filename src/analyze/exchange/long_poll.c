#include "analyze/exchange/long_poll.h"

/* From the reading of the news to the reply that passes it on. */
#define RELEASE_US MS(5)

/* No poll has a timeout under a second, which a coarse timer may cut a little short. */
#define LEAST_TIMEOUT_US MS(950)

/* A poller may acknowledge its message, or renew a lease, between polls. */
#define REQUESTS_BETWEEN_POLLS 3

/* A client's may be shorter: Kafka's consumers wait half a second. */
#define LEAST_CLIENT_TIMEOUT_US MS(450)

/* Redis says "nothing" in so many bytes, and no HTTP server can report an error in the second. */
#define NIL_BYTES 5
#define EMPTY_REPLY_BYTES 100

/* In a steady flow of quick requests, every reply comes just after one. */
static bool follows_news(const struct exchange *exchange, int64_t runq_us)
{
    const struct news *news = &exchange->conversation->process->news;

    return news->burst.from_us > exchange->asked_us && period_us(news->burst) <= SLOW_US &&
           exchange->replied_us - MAX(news->burst.to_us, news->passed_on_us) <=
               RELEASE_US + runq_us;
}

static void release_if_it_follows_news(struct exchange *exchange, int64_t runq_us)
{
    if (!exchange->in.was_idle || !follows_news(exchange, runq_us))
        return;
    exchange->is_long_poll = true;
    keep_highest(&exchange->conversation->process->news.passed_on_us, exchange->replied_us);
}

/* The polls may have been answered before the request that released them was. */
static void add_quick_reply(const struct step *step, const struct exchange *quick)
{
    struct process *process = quick->conversation->process;
    struct exchange *first = step->workspace->replying;

    if (quick->asked_us - process->news.burst.to_us >= 2 * RELEASE_US)
        process->news.burst.from_us = quick->asked_us;
    keep_highest(&process->news.burst.to_us, quick->asked_us);
    if (process->news.idle_reply_us < quick->asked_us || !first)
        return;
    for (struct exchange *each = first->prev; each->latest_us >= quick->asked_us;
         each = each->prev) {
        if (each->conversation->process == process && !conversation_is_client(each->conversation) &&
            each->replied_us >= quick->asked_us)
            release_if_it_follows_news(each, SLOW_US);
        if (each == first)
            break;
    }
}

static void count_quick_turn(struct conversation *conversation)
{
    conversation->quick_turns = (uint8_t)MIN(conversation->quick_turns + 1, UINT8_MAX);
}

/* A request that queued behind a slow one is read as that one ends, and has brought it no news. */
static bool was_kept_waiting(const struct exchange *quick)
{
    return quick->unread_us - quick->in.runq_us >= SLOW_US;
}

void long_poll_add_reply(const struct step *step, struct exchange *exchange)
{
    struct conversation *conversation = exchange->conversation;
    struct inbound *in = &exchange->in;
    int64_t held_us = exchange->replied_us - exchange->asked_us;

    if (held_us < SLOW_US) {
        count_quick_turn(conversation);
        if (!was_kept_waiting(exchange))
            add_quick_reply(step, exchange);
        return;
    }
    in->was_idle =
        exchange->in.own_us * 2 >= held_us && (!in->has_usage || in->usage.cpu_us * 2 < held_us);
    in->may_have_timed_out = in->was_idle && held_us >= LEAST_TIMEOUT_US &&
                             in->usage.busy_us * 2 < held_us &&
                             conversation->quick_turns <= REQUESTS_BETWEEN_POLLS;
    conversation->quick_turns = 0;
    if (in->was_idle)
        conversation->process->news.idle_reply_us = exchange->replied_us;
    release_if_it_follows_news(exchange, amount(step->event->runq_us));
}

static bool was_empty(const struct exchange *exchange)
{
    const struct conversation *conversation = exchange->conversation;

    for (size_t i = 0; i < COUNT_OF(conversation->past_turns); i++) {
        struct turn_sizes past = conversation->past_turns[i];

        if (past.request_bytes == exchange->request_bytes &&
            past.reply_bytes > exchange->reply_bytes)
            return exchange->reply_bytes <= EMPTY_REPLY_BYTES;
    }
    return exchange->reply_bytes <= NIL_BYTES;
}

/* A poll gets its empty reply only by timing out. One that also comes at once is a plain "OK". */
static bool repeats_a_prompt_reply(const struct exchange *exchange)
{
    const struct conversation *conversation = exchange->conversation;
    const struct turn_sizes *past = conversation->past_turns;

    if (conversation->quick_turns == 0 || past[0].reply_bytes != exchange->reply_bytes)
        return false;
    return past[0].request_bytes == exchange->request_bytes ||
           (conversation->quick_turns > REQUESTS_BETWEEN_POLLS &&
            past[1].reply_bytes == exchange->reply_bytes);
}

static void end_slow_client_turn(const struct step *step, struct exchange *exchange,
                                 bool is_renewed)
{
    struct conversation *conversation = exchange->conversation;

    if (exchange->out.serving || (was_empty(exchange) && repeats_a_prompt_reply(exchange)))
        return;
    if (is_renewed && exchange->far_us >= LEAST_CLIENT_TIMEOUT_US && was_empty(exchange) &&
        (exchange->partial || step->event->bytes == exchange->request_bytes))
        conversation->poll_bytes = (uint16_t)MIN(step->event->bytes, UINT16_MAX);
    exchange->is_long_poll =
        conversation->poll_bytes != 0 &&
        (exchange->partial || exchange->request_bytes == conversation->poll_bytes);
}

void long_poll_end_turn(const struct step *step, struct exchange *exchange, int64_t next_us)
{
    struct conversation *conversation = exchange->conversation;
    bool is_renewed = next_us - exchange->latest_us < SLOW_US + conversation->min_rtt_us;

    if (!conversation_is_client(conversation)) {
        exchange->is_long_poll |= is_renewed && exchange->in.may_have_timed_out;
    } else if (exchange->far_us < SLOW_US) {
        count_quick_turn(conversation);
    } else {
        end_slow_client_turn(step, exchange, is_renewed);
        conversation->quick_turns = 0;
    }
}
