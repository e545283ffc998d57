#include "analyze/exchange/decoded.h"

#include "analyze/exchange/client.h"
#include "analyze/exchange/records.h"
#include "analyze/exchange/server.h"
#include "analyze/exchange/storage.h"
#include "analyze/exchange/traceparent.h"
#include "analyze/exchange/transfer.h"
#include "analyze/exchange/upstream.h"

void decoded_add(struct exchange *exchange, const struct request *request)
{
    struct conversation *conversation = exchange->conversation;
    struct conversation_extras *extras = edit_conversation_extras(conversation);
    struct decoding *decoding = xcalloc(1, sizeof(*decoding));

    decoding->request = *request;
    decoding->exchange = exchange;
    decoding->turn = conversation->turns;
    edit_extras(exchange)->decoding = decoding;
    exchange->is_decoded = true;
    DL_APPEND(extras->decoded, decoding);
    conversation->exchange = extras->decoded->exchange;
}

struct exchange *decoded_find(const struct conversation *conversation, int64_t number)
{
    const struct decoding *each = conversation->extras->decoded;

    if (each && each->prev->request.number == number)
        return each->prev->exchange;
    while (each && each->request.number < number)
        each = each->next;
    return each && each->request.number == number ? each->exchange : NULL;
}

static void unlist(struct exchange *exchange)
{
    struct conversation *conversation = exchange->conversation;
    struct conversation_extras *extras = edit_conversation_extras(conversation);

    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a decoded exchange is in the list. */
    DL_DELETE(extras->decoded, exchange->extras->decoding);
    exchange->is_decoded = false;
    conversation->exchange = extras->decoded ? extras->decoded->exchange : NULL;
}

static void release(struct exchange *exchange)
{
    unlist(exchange);
    upstream_forget(exchange);
    exchange_destroy(exchange);
}

static void settle_unanswered(struct workspace *workspace, struct exchange *exchange,
                              int64_t now_us)
{
    const struct request *request = &exchange->extras->decoding->request;

    if (conversation_is_client(exchange->conversation)) {
        client_settle_unanswered(exchange, now_us);
        exchange->out.awaited = request->is_whole;
    } else {
        exchange->in.incomplete = !request->is_whole;
        server_settle(workspace, exchange, NULL, now_us);
    }
}

/* A unary call sends its request whole, and gets its headers with its reply. */
static bool may_be_quiet_stream(const struct request *request)
{
    return request->protocol == APP_GRPC && (request->reply_bytes > 0 || !request->is_whole);
}

/* Without streams, replies come in order, and a server may send several at once. */
static void hold_up_the_next(struct decoding *next, int64_t now_us)
{
    if (next && next->request.stream == 0)
        next->is_pipelined = now_us - next->exchange->asked_us >= SLOW_US;
}

void decoded_end(struct workspace *workspace, struct exchange *exchange,
                 enum exchange_outcome outcome, int64_t now_us)
{
    struct conversation *conversation = exchange->conversation;
    struct request *request = &exchange->extras->decoding->request;
    bool is_client = conversation_is_client(conversation);

    now_us = MAX(now_us, exchange->latest_us);
    if (request->ends_at_close && outcome != OUTCOME_RESET) {
        outcome = OUTCOME_ANSWERED;
        now_us = exchange->phase == EXCHANGE_REPLYING ? exchange->latest_us : now_us;
    }
    request->open_ended |= outcome != OUTCOME_ANSWERED && may_be_quiet_stream(request);
    /* A reply that is cut short was not missing, so nothing is said to have awaited it. */
    if (exchange->phase == EXCHANGE_ASKING)
        settle_unanswered(workspace, exchange, now_us);
    else if (is_client)
        exchange->out.awaited = false;
    else
        exchange->in.incomplete = true;
    if (outcome == OUTCOME_ANSWERED) {
        conversation->answered += conversation->answered < INT32_MAX;
        transfer_end_exchange(workspace, exchange);
    }
    if (!is_client)
        exchange->extras->decoding->caller_id = traceparent_find_caller(workspace, exchange);
    hold_up_the_next(exchange->extras->decoding->next, now_us);
    write_exchange(workspace, exchange, outcome, now_us);
    release(exchange);
}

static void drop(struct workspace *workspace, struct exchange *exchange, int64_t now_us)
{
    if (conversation_is_client(exchange->conversation))
        upstream_end(exchange, now_us, 0);
    else if (exchange->phase == EXCHANGE_ASKING)
        upstream_request_done(workspace, exchange, now_us);
    release(exchange);
}

void decoded_drop_all(struct workspace *workspace, struct conversation *conversation,
                      int64_t now_us)
{
    while (conversation->extras->decoded)
        drop(workspace, conversation->extras->decoded->exchange, now_us); /* NOLINT(*.Malloc) */
}

static void write_left_out(struct workspace *workspace, const struct conversation *conversation,
                           int64_t now_us)
{
    struct event symptom = symptom_on(conversation, SYMPTOM_LEFT_OUT, period_ending(now_us, 0));
    const struct decoding *each = NULL;

    DL_COUNT(conversation->extras->decoded, each, symptom.count);
    event_emit(&workspace->out, &symptom);
}

void decoded_hand_back(struct workspace *workspace, struct conversation *conversation,
                       bool keeps_names, int64_t now_us)
{
    struct exchange *oldest = conversation->exchange;
    bool was_alone = !oldest->extras->decoding->next;

    unlist(oldest);
    if (keeps_names && !was_alone)
        write_left_out(workspace, conversation, now_us);
    decoded_drop_all(workspace, conversation, now_us);
    conversation->exchange = oldest;
    /* The turn that ends it will be that of the last request. */
    if (!keeps_names || !was_alone) {
        free(oldest->extras->decoding);
        edit_extras(oldest)->decoding = NULL;
    }
}
