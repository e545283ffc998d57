/* What the exchanges that --requests named add up to: one row for each request of each server. */
#pragma once

#include "analyze/capped_table.h"
#include "analyze/histogram.h"
#include "analyze/request_trees.h"

#define REQUEST_ROW_LIMIT 2000

/* A server, as its clients or as it itself is traced. It has no padding. */
struct request_place {
    uint64_t path_hash;        /* of a Unix socket's */
    struct ip_address address; /* zero where the target is the server */
    uint8_t role;              /* enum role: the target's */
    uint8_t protocol;          /* enum app_protocol */
    uint8_t unused[3];
    uint16_t port;
};

struct request_stats {
    struct table_entry row; /* its key reads as the request's label */
    struct request_place place;
    char *where; /* the place's label */
    struct histogram latency;
    int64_t count;
    int64_t failures;
    int64_t open_ended;
    int64_t unanswered;
    int64_t slow_us; /* at the server, in requests that were slow there */
    int64_t slow;
    int64_t slow_pipelined_us; /* of slow_us, in those that may have waited for another */
};

struct request_totals {
    struct capped_table endpoints;  /* of struct request_stats: HTTP and gRPC */
    struct capped_table statements; /* likewise: SQL and Redis */
    struct request_trees trees;
    int64_t undecoded; /* connections */
    int64_t encrypted; /* of those */
    int64_t left_out;  /* requests that were open when decoding stopped */
};

void request_totals_init(struct request_totals *totals);
void request_totals_deinit(struct request_totals *totals);

/* A deep copy, by total time. */
struct request_totals request_totals_snapshot(const struct request_totals *totals);

/*
 * Takes any exchange. Without `counts`, as in a trace of only the slow ones, it joins only trees.
 */
void request_totals_add(struct request_totals *totals, const struct event *exchange, bool counts);

/* `path` is a Unix socket's, or NULL. The protocol is left zero. */
struct request_place request_place_of(enum role role, const struct ip_address *address,
                                      uint16_t port, const char *path);

/* Returns whether the symptom was about decoding. */
bool request_totals_add_symptom(struct request_totals *totals, const struct event *symptom);
