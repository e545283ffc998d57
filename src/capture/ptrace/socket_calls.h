/*
 * The calls on sockets: what is read while the thread is stopped, and written once it runs again.
 */
#pragma once

#include "capture/ptrace/tracer.h"

/* Finds the socket that the task's call is on, if any. */
void socket_call_find(struct tracer *tracer, struct task *task);

/* Ends the hold that the task's call has on its socket. */
void socket_call_leave(struct tracer *tracer, struct task *task);

/* Reads what must be read before the call runs. */
void socket_call_enter(struct tracer *tracer, struct task *task);

/* Reads the outcome into tracer->finished. */
void socket_call_exit(struct tracer *tracer, struct task *task, int64_t result);

/* Hands tracer->finished to the tracker. */
void socket_call_write(struct tracer *tracer);

/* Shows the task's call as pending if it is time. Returns when to ask again, or NEVER. */
int64_t socket_call_check_pending(struct tracer *tracer, struct task *task);

/* Where the tracker's records go, to be given their place in the program with --flow and -k. */
struct event_sink socket_call_sink(struct tracer *tracer);
