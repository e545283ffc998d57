/*
 * Requests and replies on one connection, seen only as turns: bytes go one way, then the other.
 * That needs no knowledge of the protocol. A zeroed struct is ready.
 */
#pragma once

#include "analyze/amounts.h"
#include "event/values.h"

/* The time between its two periods was spent waiting. */
struct exchange {
    struct period request;
    struct period reply; /* of no length, at the connection's end, if none came */
    bool unanswered;
};

struct exchanges {
    struct period previous_turn;
    struct period turn;
    bool sending; /* in `turn` */
    /* By the target's role, which for a connection older than the trace is known only at its end.
     */
    struct exchange slowest[2];
};

/* Takes a call that moved bytes. */
void exchanges_add(struct exchanges *exchanges, bool sending, struct period call);

/* Ends the last turn. A request without a reply has waited until `end_us`, unless that is 0. */
void exchanges_finish(struct exchanges *exchanges, int64_t end_us);

static inline int64_t exchange_us(const struct exchange *exchange)
{
    return amount(exchange->reply.to_us - exchange->request.from_us);
}

static inline struct period exchange_wait(const struct exchange *exchange)
{
    return (struct period){exchange->request.to_us, exchange->reply.from_us};
}
