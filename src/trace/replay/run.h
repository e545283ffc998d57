/* One run of tcptrace, as the pieces of its trace have shown it so far. */
#pragma once

#include "event/event.h"

#define RUN_KNOWN_PROCESSES 32
#define RUN_KNOWN_CONNECTIONS 64

struct run {
    int64_t number;    /* from 1, in the order met */
    uint64_t identity; /* see run_identity(); 0 if unknown */
    char *id;          /* its run_id; owned, or NULL */
    bool has_header;
    int64_t began_us;
    int64_t latest_us;

    /* Some of its latest, by which a piece without a header is recognised. */
    int32_t pids[RUN_KNOWN_PROCESSES];
    struct known_connection {
        int32_t conn;
        uint16_t lport;
        uint16_t rport;
    } connections[RUN_KNOWN_CONNECTIONS];

    struct event *stop; /* owned: the latest piece's, or NULL */
    bool stop_is_last;  /* no later record has come */

    /* Kept by runs.c. */
    size_t readers; /* files that are in the middle of a piece of it */
    size_t pieces;
    size_t last_file;
    int64_t contested_until_us; /* records until then may be in two files */
    struct run *prev, *next;
};

/* How well a record fits a run. Later ones are the stronger evidence. */
enum run_fit {
    FIT_NEVER,
    FIT_UNKNOWN,
    FIT_PROCESS,
    FIT_CONNECTION,
    FIT_CERTAIN,
};

/*
 * What all the headers of one run share: its run_id or, in a trace without one, its host and the
 * microsecond of its start. 0 if the `start` or `stop` does not say.
 */
uint64_t run_identity(const struct event *boundary);

/* `first` is its header, or else its first record. */
struct run *run_create(int64_t number, const struct event *first);
void run_destroy(struct run *run);

enum run_fit run_fit(const struct run *run, const struct event *event);

/* Takes in any record of the run that is no repeat. */
void run_take(struct run *run, const struct event *event);

/*
 * One `stop` for all its pieces; or if the last had none, a stand-in with `partial` set. It borrows
 * from the run.
 */
struct event run_final_stop(const struct run *run);

/*
 * Takes out what tracing cost, for a stop that no longer has the span over which it was measured.
 */
void stop_forget_costs(struct event *stop);

/* Gives the record the run's number, unless that is 1, and its connection the run's range. */
void run_renumber(const struct run *run, struct event *event);
