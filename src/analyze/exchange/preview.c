#include "analyze/exchange/preview.h"

#include "analyze/exchange/client.h"
#include "analyze/exchange/closing.h"
#include "analyze/exchange/habits.h"
#include "analyze/exchange/older.h"
#include "analyze/exchange/records.h"
#include "analyze/exchange/storage.h"

/* For each role, so that a server's long polls do not crowd out its upstreams. */
#define PREVIEW_LIMIT 1000

/* Returns whether anything is waiting for the reply. A known long poll is meant to wait. */
static bool settle_client(const struct workspace *workspace, struct exchange *exchange,
                          int64_t now_us)
{
    struct outbound *out = &exchange->out;

    if (exchange->conversation->poll_bytes != 0 &&
        exchange->request_bytes == exchange->conversation->poll_bytes)
        return false;
    client_place_unanswered(exchange, now_us);
    if (exchange->is_decoded)
        out->awaited = exchange->extras->decoding->request.is_whole;
    else
        out->awaited |= exchange->phase == EXCHANGE_OLDER ||
                        (out->parent && out->parent->phase == EXCHANGE_ASKING) ||
                        habits_expect_reply(workspace, exchange);
    return out->awaited;
}

static void settle_server(struct exchange *exchange, int64_t now_us)
{
    struct inbound *in = &exchange->in;

    in->has_usage = false;
    if (exchange->is_decoded)
        in->incomplete = !exchange->extras->decoding->request.is_whole;
    if (in->upstream->open_children > 0)
        amount_add(&exchange->far_us,
                   now_us - MAX(request_covered_until_us(exchange), exchange->asked_us));
}

/* Settling and writing change an exchange, its conversation and its process, so they get copies. */
static bool preview(struct workspace *workspace, const struct exchange *original, int64_t now_us)
{
    struct conversation conversation = *original->conversation;
    struct process process = *conversation.process;
    bool is_client = conversation_is_client(&conversation);
    struct exchange exchange;
    struct exchange_extras extras;

    exchange_copy(&exchange, &extras, original);
    exchange.conversation = &conversation;
    conversation.process = &process;
    if (exchange.phase == EXCHANGE_OLDER && !older_is_real(&exchange, OUTCOME_OPEN))
        return false;
    if (!is_client)
        settle_server(&exchange, now_us);
    else if (!settle_client(workspace, &exchange, now_us))
        return false;
    if (!exchange.is_decoded && !exchange_wanted_a_reply(&exchange, OUTCOME_OPEN, now_us))
        return false;
    write_exchange(workspace, &exchange, OUTCOME_OPEN, now_us);
    return true;
}

static bool hangs(const struct conversation *conversation, int64_t now_us)
{
    const struct exchange *exchange = conversation->exchange;

    return exchange && (exchange->phase == EXCHANGE_ASKING || exchange->phase == EXCHANGE_OLDER) &&
           now_us - exchange->asked_us >= HUNG_US &&
           conversation->losses == conversation->run->losses &&
           (exchange->is_decoded ? !conversation->is_guessed : !conversation->multiplexed);
}

void preview_hung_requests(const struct conversations *table, const struct workspace *workspace,
                           int64_t now_us, struct event_sink out)
{
    struct workspace diverted = *workspace;
    const struct conversation *conversation = NULL;
    int served = 0;
    int sent = 0;

    diverted.out = out;
    DL_FOREACH (table->all, conversation) {
        int *count = conversation_is_client(conversation) ? &sent : &served;

        if (*count < PREVIEW_LIMIT && hangs(conversation, now_us))
            *count += preview(&diverted, conversation->exchange, now_us);
    }
}
