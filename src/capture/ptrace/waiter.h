/*
 * Finds stopped tracees, fairly, and at a cost that does not grow with the number of idle threads.
 *
 * Asking the kernel for any stopped tracee makes it walk them all, and always in the same order, so
 * the first few busy threads would get nearly every turn. Asking about one thread takes constant
 * time.
 */
#pragma once

#include "capture/ptrace/stop.h"
#include "capture/ptrace/task.h"
#include "capture/session.h"

#define RECENT_THREADS 32

struct waiter {
    const struct session *session;
    const struct task_table *tasks;
    void (*serve)(void *context, const struct stop *stop);
    void *context;

    bool polls; /* there is another CPU for the tracees meanwhile */
    int64_t next_poll_us;
    int64_t served_us;
    bool none_left;
    bool has_served_all; /* in its latest turn; a SIGCHLD will tell of any later stop */

    struct recent_thread {
        pid_t tid;
        int64_t stopped_us;
    } recent[RECENT_THREADS];
    size_t recent_count;
    bool scan_owed;
    int64_t next_scan_us;
    struct id_list scratch;
};

void waiter_init(struct waiter *waiter, const struct session *session,
                 const struct task_table *tasks);
void waiter_deinit(struct waiter *waiter);

/* Serves some of the stopped threads, and returns whether there were any. */
bool waiter_serve(struct waiter *waiter, int64_t now_us);

/* Serves each thread that is stopped, once. */
void waiter_serve_all(struct waiter *waiter);

/*
 * After waiter_serve() found nothing, or set `has_served_all`: returns by `until_us`, or as soon as
 * it may find something.
 */
void waiter_wait(struct waiter *waiter, int64_t now_us, int64_t until_us);
