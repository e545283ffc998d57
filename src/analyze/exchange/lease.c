#include "analyze/exchange/lease.h"

#include "analyze/exchange/storage.h"

/* A shorter loan is only a query, and those follow each other closely by chance. */
#define LEAST_LOAN_US MS(5)

static bool is_handover(const struct lease *lease, int64_t released_us)
{
    return lease->holder_waited_us >= LEAST_LOAN_US && lease->previous_length_us >= LEAST_LOAN_US &&
           MAX(released_us - lease->taken_us, lease->taken_us - released_us) <= HANDOVER_US;
}

static void drop(struct exchange **request)
{
    if (*request)
        edit_upstream(*request)->held = NULL;
    *request = NULL;
}

void lease_take(struct exchange *parent, struct exchange *child, int64_t waited_us)
{
    struct conversation *conversation = child->conversation;

    if (parent->in.upstream->held || parent->in.upstream->queries > 1 ||
        child->phase != EXCHANGE_ASKING)
        return;
    if (!conversation->extras->lease)
        edit_conversation_extras(conversation)->lease =
            xcalloc(1, sizeof(*conversation->extras->lease));

    struct lease *lease = conversation->extras->lease;
    bool changes_hands = lease->tid != 0 && lease->tid != child->tid;

    drop(&lease->displaced);
    *lease = (struct lease){
        .holder = parent,
        .displaced = lease->holder,
        .taken_us = child->began_us,
        .released_us = lease->released_us,
        .previous_length_us = changes_hands ? child->began_us - lease->taken_us : 0,
        .holder_waited_us = child->out.pool_us > 0 ? 0 : waited_us,
        .tid = child->tid,
    };
    edit_upstream(parent)->held = conversation;
    if (!lease->displaced && is_handover(lease, lease->released_us))
        child->out.pool_us = waited_us;
}

void lease_release(struct exchange *request, int64_t now_us)
{
    struct conversation *conversation = request->in.upstream->held;

    if (!conversation)
        return;

    struct lease *lease = conversation->extras->lease;
    if (lease->holder == request) {
        lease->released_us = now_us;
        drop(&lease->holder);
        return;
    }
    /* It gave the connection back just before it replied. */
    drop(&lease->displaced);
    if (lease->holder && conversation->exchange && is_handover(lease, now_us)) {
        conversation->exchange->out.pool_us = lease->holder_waited_us;
        request_add_doubt(lease->holder, lease->holder_waited_us);
    }
}

void lease_destroy(struct conversation *conversation)
{
    if (!conversation->extras->lease)
        return;
    drop(&conversation->extras->lease->holder);
    drop(&conversation->extras->lease->displaced);
    free(conversation->extras->lease);
}
