/*
 * Why a tracee has stopped.
 *
 * A stop is only peeked at, never taken from the kernel unless it must be: if tcptrace is killed
 * after taking a signal's stop, that signal is lost. Resuming the thread ends the stop either way.
 */
#pragma once

#include "arch/syscall.h"

enum stop_kind {
    STOP_SYSCALL,
    STOP_SECCOMP,
    STOP_SIGNAL, /* one is about to be delivered */
    STOP_GROUP,  /* job control has stopped the process */
    STOP_TRAP,   /* a first stop, an interrupt, or the end of a group stop */
    STOP_CLONE,
    STOP_EXEC,
    STOP_EXITING,
    STOP_DEAD,
};

struct stop {
    pid_t tid;
    enum stop_kind kind;
    int signal;      /* of STOP_SIGNAL */
    int wait_status; /* of STOP_DEAD */
};

#define ANY_TRACEE 0

enum peek_result {
    PEEK_STOPPED,
    PEEK_RUNNING,
    PEEK_NO_TRACEE,
};

enum peek_result stop_peek(pid_t tid, struct stop *stop);

/* Whether the thread is stopped, or stops before the monotonic `deadline_us`. */
bool stop_comes_before(pid_t tid, int64_t deadline_us);

/* Sleeps until any tracee stops, and peeks at that. False if there is none left. */
bool stop_await(struct stop *stop);

/* Takes the stop from the kernel. A death must be taken, and so must an exec. */
void stop_take(const struct stop *stop);

/* Whether the thread is at STOP_EXEC. Once that has been taken, no peek shows it. */
bool stop_is_at_exec(pid_t tid);

/* The new thread of STOP_CLONE, or the former id of the thread at STOP_EXEC; 0 if it was killed. */
pid_t stop_other_thread(const struct stop *stop);

enum syscall_moment {
    MOMENT_NONE,
    MOMENT_ENTRY,
    MOMENT_EXIT,
};

struct syscall_stop {
    enum syscall_moment moment;
    struct position position;
    struct native_call native; /* at entry; otherwise only its architecture */
    int64_t result;            /* at exit */
};

/* False if the thread has been killed since it stopped. */
MUST_CHECK bool stop_read_syscall(pid_t tid, struct syscall_stop *syscall);
