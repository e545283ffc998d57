/* Where a thread's time goes between its socket calls: on a CPU, waiting for one, or polling. */
#pragma once

#include "capture/ptrace/tracer.h"

/* Takes the baseline. Call it before a thread that is being attached to is seized. */
void thread_times_begin(const struct tracer *tracer, struct task *task);

/* These follow every syscall, in task->latest. `result` is the one that the call is left with. */
void thread_times_enter(const struct tracer *tracer, struct task *task,
                        const struct syscall_stop *stop);
void thread_times_exit(const struct tracer *tracer, struct task *task, int64_t result);

/* The thread is on its way out of a call whose entry was not seen. */
void thread_times_catch_up(const struct tracer *tracer, struct task *task,
                           const struct syscall_stop *stop);

/*
 * What the stopped thread has gained since this was last called, for a record that will be written.
 */
struct thread_times thread_times_take(struct schedstat_cache *cache, struct task *task,
                                      int64_t now_us);
