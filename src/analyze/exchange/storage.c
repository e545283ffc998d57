#include "analyze/exchange/storage.h"

static const struct exchange_extras no_extras;
const struct conversation_extras no_conversation_extras;
const struct upstream_use no_upstream_use;

static size_t exchange_size(const struct conversation *conversation)
{
    return conversation_is_client(conversation)
               ? offsetof(struct exchange, out) + sizeof(struct outbound)
               : offsetof(struct exchange, in) + sizeof(struct inbound);
}

static struct exchange **spare_for(const struct conversation *conversation)
{
    struct run *run = conversation->run;

    return conversation_is_client(conversation) ? &run->spare_outbound : &run->spare_inbound;
}

struct exchange *exchange_create(struct conversation *conversation)
{
    struct exchange **spare = spare_for(conversation);
    struct exchange *exchange = *spare ? *spare : xcalloc(1, exchange_size(conversation));

    *spare = NULL;
    exchange->conversation = conversation;
    exchange->extras = &no_extras;
    if (!conversation_is_client(conversation))
        exchange->in.upstream = &no_upstream_use;
    return exchange;
}

void exchange_destroy(struct exchange *exchange)
{
    const struct conversation *conversation = exchange->conversation;
    struct exchange **spare = spare_for(conversation);

    if (exchange->extras != &no_extras) {
        free(exchange->extras->decoding);
        free(exchange->extras->stack);
        free((void *)exchange->extras);
    }
    if (!conversation_is_client(conversation) && exchange->in.upstream != &no_upstream_use)
        free((void *)exchange->in.upstream);
    if (*spare)
        free(exchange);
    else
        *spare = memset(exchange, 0, exchange_size(conversation));
}

void exchange_copy(struct exchange *copy, struct exchange_extras *extras,
                   const struct exchange *original)
{
    memcpy(copy, original, exchange_size(original->conversation));
    *extras = *original->extras;
    copy->extras = extras;
}

struct exchange_extras *edit_extras(struct exchange *exchange)
{
    if (exchange->extras == &no_extras)
        exchange->extras = xcalloc(1, sizeof(*exchange->extras));
    return (struct exchange_extras *)exchange->extras;
}

struct upstream_use *edit_upstream(struct exchange *request)
{
    if (request->in.upstream == &no_upstream_use)
        request->in.upstream = xcalloc(1, sizeof(*request->in.upstream));
    return (struct upstream_use *)request->in.upstream;
}

struct conversation_extras *edit_conversation_extras(struct conversation *conversation)
{
    if (conversation->extras == &no_conversation_extras)
        conversation->extras = xcalloc(1, sizeof(*conversation->extras));
    return (struct conversation_extras *)conversation->extras;
}

void conversation_free_extras(struct conversation *conversation)
{
    if (conversation->extras != &no_conversation_extras)
        free((void *)conversation->extras);
}

void run_free_spares(struct run *run)
{
    free(run->spare_outbound);
    free(run->spare_inbound);
}
