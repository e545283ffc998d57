/*
 * Follows open TCP connections. Each gathers its own totals, and when it ends they pass to its peer
 * and the rankings: only then is it certain which end is the server.
 */
#pragma once

#include "analyze/activity.h"
#include "analyze/peers.h"
#include "analyze/ranking.h"

/* Without `conn` records (-e accept) nothing ends, so past this the longest idle is evicted. */
#define FOLLOWED_CONNECTION_LIMIT 12000

struct followed_connection;

struct conn_totals {
    struct followed_connection *by_number;
    struct followed_connection *by_use; /* the longest idle first */
    struct peer_totals peers;
    struct ranking worst;
    struct ranking slowest;
    struct activity activity;
    bool calls_missing; /* the trace was thinned, so turns cannot be told */
};

void conn_totals_init(struct conn_totals *totals);
void conn_totals_deinit(struct conn_totals *totals);

/*
 * Takes an event that has a connection's number. Returns how many more segments the connection is
 * now known to have sent again.
 */
int64_t conn_totals_add(struct conn_totals *totals, const struct event *event,
                        struct lookup_totals *lookups);

/* Ends the connections that are still open. */
void conn_totals_finish(struct conn_totals *totals);
