/*
 * The threads and processes that make calls, in bounded memory. A trace does not say when they end,
 * so the longest idle are forgotten. A zeroed struct is ready.
 */
#pragma once

#include "analyze/exchange/history.h"
#include "analyze/exchange/load.h"
#include "base/hash.h"
#include "event/event.h"

#define RECENT_SILENCES 4
#define OLDER_REQUESTS 32
#define THREAD_SLOTS 256

struct exchange;

/* An id means something only in its own run. */
struct task_key {
    int64_t run;
    int64_t id;
};

/* A stretch in which no thread of a process made a socket call. */
struct silence {
    struct period period;
    int64_t cpu_us; /* of the thread that ended it, as are the next two */
    int64_t runq_us;
    bool was_idle; /* it was waiting on sockets */
    int requests;  /* whose own time covered it */
    bool is_stall; /* something is known to have waited for its end */
};

/* What may have ended a server's long polls. */
struct news {
    struct period burst;   /* the reading of the latest quick requests that came close together */
    int64_t passed_on_us;  /* the latest reply that they released */
    int64_t idle_reply_us; /* the latest that they may have */
};

struct process {
    struct task_key key;
    UT_hash_handle hh;
    unsigned users;
    struct load load;
    struct exchange *requests;  /* the inbound ones that the load counts, oldest first */
    struct period slow_lookups; /* the latest that overlap one another */
    struct period slow_request; /* the latest to end, of those that took long */
    struct news news;
    int64_t answered; /* inbound exchanges */
    bool serves;
    bool sends_on_pairs; /* of Unix sockets */
    bool migrates;       /* a request or a reply has moved between threads */

    int64_t latest_call_us;
    struct silence silences[RECENT_SILENCES];
    unsigned next_silence;

    /* When inbound requests that seem to be older than the trace arrived. */
    int64_t older_requests_us[OLDER_REQUESTS];
    unsigned older_request_count;
    bool has_older_hang;
};

/* Calls in a row that got nothing. */
struct spin {
    int64_t calls;
    int64_t from_us;
};

struct thread {
    struct task_key key;
    UT_hash_handle hh;
    struct thread *prev, *next;
    struct process *process;
    char comm[COMM_ROOM];

    struct history history;
    int64_t previous_socket; /* the number of the conversation of its previous call */
    int64_t heard_reply_us;  /* when it last got a piece of a reply from a server */
    int64_t looked_up_until_us;
    struct spin spin;
    struct period own_wait; /* see unread_note_own_wait() */
    bool awaits_peer;       /* going by its previous call */

    int open_requests;
    struct exchange *request; /* the latest of those that it read; may be NULL */
    bool is_loop;             /* it has had several open at once */
    int64_t sent;             /* outbound exchanges, and how many of them served no request */
    int64_t sent_idly;
};

struct threads {
    struct thread *by_key;
    struct thread *by_use; /* the longest idle first */
    struct process *processes;
    struct thread *recent[THREAD_SLOTS]; /* by id; of two threads in a slot, the latest stays */
};

/* Every process_retain() must have been undone. */
void threads_deinit(struct threads *threads);

/* The event's thread. A new one's history begins at `since_us`. It lasts until the next call. */
struct thread *threads_get(struct threads *threads, const struct event *event, int64_t since_us);

/* threads_find(), without the short cut. */
struct thread *threads_search(const struct threads *threads, int64_t run, int64_t tid);

/* NULL if it was never seen, or has been forgotten. */
static inline struct thread *threads_find(const struct threads *threads, int64_t run, int64_t tid)
{
    struct thread *thread = threads->recent[(uint64_t)tid % THREAD_SLOTS];

    return thread && thread->key.id == tid && thread->key.run == run
               ? thread
               : threads_search(threads, run, tid);
}

/* Keeps a process after its threads have been forgotten. */
static inline struct process *process_retain(struct process *process)
{
    process->users++;
    return process;
}

void process_release(struct threads *threads, struct process *process);

/* Takes a call, before which the thread is known to have waited `waited_us` for sockets. */
void thread_add_call(struct thread *thread, const struct event *call, int64_t waited_us);

/* Whether what it sends mostly serves no request, as with a poller or a background job. */
bool thread_works_in_background(const struct thread *thread);
