/*
 * The memory of exchanges, and of the parts that few exchanges or conversations need. Until such a
 * part is first written it is a shared constant of zeros, so it can always be read. The functions
 * whose names begin with `edit` make it the owner's own, and return it for writing.
 */
#pragma once

#include "analyze/exchange/conversation.h"

extern const struct conversation_extras no_conversation_extras;
extern const struct upstream_use no_upstream_use;

/* A blank exchange. It has room only for the part of its conversation's role. */
struct exchange *exchange_create(struct conversation *conversation);
void exchange_destroy(struct exchange *exchange);

/* Fills in a copy that uses `extras` as its own, and borrows all else. Do not destroy it. */
void exchange_copy(struct exchange *copy, struct exchange_extras *extras,
                   const struct exchange *original);

struct exchange_extras *edit_extras(struct exchange *exchange);
struct upstream_use *edit_upstream(struct exchange *request);
struct conversation_extras *edit_conversation_extras(struct conversation *conversation);

void conversation_free_extras(struct conversation *conversation);

/* Takes a run that has no exchange left. */
void run_free_spares(struct run *run);

static inline void exchange_add_stall(struct exchange *exchange, int64_t stalled_us)
{
    if (stalled_us > 0)
        amount_add(&edit_extras(exchange)->stalled_us, stalled_us);
}

static inline void request_add_doubt(struct exchange *request, int64_t doubt_us)
{
    if (doubt_us > 0)
        amount_add(&edit_upstream(request)->doubt_us, doubt_us);
}
