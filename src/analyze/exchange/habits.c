#include "analyze/exchange/habits.h"

/* Never 0, which is an empty slot. */
static uint32_t server_of(const struct conversation *conversation)
{
    const struct endpoint *remote = &conversation->remote;
    uint64_t hash = conversation_is_unix(conversation) && conversation->location->name
                        ? hash_name(conversation->location->name)
                        : remote->port;

    for (size_t i = 0; i < sizeof remote->address.bytes; i++)
        hash = hash * 131 + remote->address.bytes[i];
    return (uint32_t)(hash % UINT32_MAX) + 1;
}

void habits_note_reply(struct workspace *workspace, const struct conversation *conversation)
{
    uint32_t server = server_of(conversation);

    workspace->repliers[server % REPLIER_SLOTS] = server;
}

bool habits_expect_reply(const struct workspace *workspace, const struct exchange *exchange)
{
    const struct conversation *conversation = exchange->conversation;
    uint32_t server = server_of(conversation);

    return exchange->phase == EXCHANGE_ASKING && !conversation->process->serves &&
           exchange->extras->request_pauses == 0 && !is_control_frame(exchange->request_bytes) &&
           (conversation_is_two_way(conversation) ||
            workspace->repliers[server % REPLIER_SLOTS] == server);
}
