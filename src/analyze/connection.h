/* What one TCP connection adds up to. */
#pragma once

#include "analyze/conn_rtt.h"
#include "analyze/lookups.h"

struct traffic {
    int64_t connections;
    int64_t tx_bytes;
    int64_t rx_bytes;
    int64_t retrans;
};

void traffic_merge(struct traffic *into, const struct traffic *from);

/* An exchange as four stretches, one after another. */
struct exchange_outline {
    int64_t began_us;
    int64_t request_us;
    int64_t wait_us;
    int64_t unread_us;
    int64_t reply_us; /* -1 if none came */
};

static inline int64_t outline_us(const struct exchange_outline *outline)
{
    return outline->request_us + outline->wait_us + outline->unread_us + MAX(outline->reply_us, 0);
}

struct conn_stats {
    int64_t conn;
    int32_t run;
    int32_t pid;
    uint32_t netns;
    struct endpoint local;
    struct endpoint remote;
    char *host; /* may be NULL */

    int error;          /* why its connect failed, if known */
    enum role role : 8; /* guessed from the ports until role_known */
    enum connection_end end : 8;
    bool role_known : 1;
    bool failed : 1; /* its connect did */
    bool ended : 1;  /* its `conn` record came, and gave `end` */
    bool handshake_timed : 1;
    bool multiplexed : 1;
    bool calls_hidden : 1; /* it moved more bytes than its calls or exchanges in the trace did */

    struct conn_rtt rtt;
    struct traffic traffic; /* `connections` is 1 once it is known to have been established */
    int64_t exchanged_bytes;
    struct period life;
    struct period lookup;
    struct period handshake;
    struct exchange_outline slowest;
};

void conn_stats_deinit(struct conn_stats *stats);

/* Takes any event that carries the connection's number. `stats` starts zeroed. */
void conn_stats_add(struct conn_stats *stats, const struct event *event,
                    struct lookup_totals *lookups);

/* Its lookup, its handshake and its slowest exchange. Idle time is no part of it. */
int64_t conn_stats_delay_us(const struct conn_stats *stats);

/*
 * For a socket whose opening was not seen: servers listen below the ports that clients are given.
 */
static inline enum role guess_role(const struct event *event)
{
    return event->lport != 0 && event->lport < event->rport ? ROLE_SERVER : ROLE_CLIENT;
}
