/* The table of conversations, and what each record about a stream socket does to its own. */
#pragma once

#include "analyze/conn_limit.h"
#include "analyze/exchange/conversation.h"
#include "base/index.h"

/* A zeroed struct is ready. */
struct conversations {
    struct index by_key;
    struct conversation *all; /* in order of arrival */
    struct conversation *latest;
    struct locations locations;
    struct conn_limit limit;
};

/* Every conversation must have been ended. */
void conversations_deinit(struct conversations *table);

/*
 * The record's conversation, begun if need be. NULL if its socket has none, or cannot be followed.
 */
struct conversation *conversations_get(struct conversations *table, const struct step *step,
                                       struct run *run);

/* Ends its exchange, if it has one, with `outcome`, and frees it. */
void conversations_end(struct conversations *table, struct workspace *workspace,
                       struct conversation *conversation, enum exchange_outcome outcome,
                       int64_t now_us);

/* Ends every conversation of a run, the clients' first, as its end finds them. */
void conversations_end_run(struct conversations *table, struct workspace *workspace,
                           const struct run *run);
