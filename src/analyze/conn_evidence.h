/*
 * Gathers the symptoms that only a connection's whole life shows, from every record of it but its
 * calls. A zeroed struct is ready.
 */
#pragma once

#include "analyze/connection.h"
#include "analyze/sending.h"

/* What only a client's exchanges show. */
struct client_evidence {
    int64_t request_bytes;
    int64_t login_us; /* in its first exchanges */
    int64_t last_exchange_us;
    int64_t opening_resent_us; /* its first reply was late because the request was sent again */

    /* Exchanges that follow each other at once and mostly wait for the network. */
    struct serial_run {
        int32_t exchanges;
        int64_t time_us;
    } run, longest_run;

    int32_t exchanges;
    int32_t opening_resends;
};

struct conn_evidence {
    struct sending *sending; /* NULL until a record has the kernel's totals */
    struct client_evidence client;
    int64_t finished_us;    /* since when the target has left the peer's FIN unanswered; else 0 */
    int64_t resent_us;      /* replies that were late because the request was sent again */
    int64_t idle_before_us; /* its latest exchange */
    int64_t unacknowledged_us;
    int32_t syn_retrans;
    int32_t asked_in_a_row; /* a server's, in runs that are long enough to count */
    uint8_t present_run;    /* its length, up to that */
    bool awaits_a_reply : 1;
    bool got_a_large_reply : 1;
    bool seen_from_start : 1;
    bool has_readings : 1;
    bool peer_finished : 1;
    bool serves_requests : 1;
    bool lost_a_large_request : 1;
    bool syn_is_unanswered : 1; /* by its latest reading, though it was sent again and again */
};

void conn_evidence_deinit(struct conn_evidence *evidence);

/* Takes any record of the connection but a call. */
void conn_evidence_add(struct conn_evidence *evidence, const struct event *event);

static inline void conn_evidence_add_call(struct conn_evidence *evidence, const struct event *call)
{
    if (call->op == CLASS_ACCEPT && call->error == 0)
        evidence->seen_from_start = true;
}

/* Fills in zeroed `symptoms`. `has_exchanges` says whether its exchange records are believed. */
void conn_evidence_count(const struct conn_evidence *evidence, const struct conn_stats *connection,
                         bool has_exchanges, struct symptoms *symptoms);
