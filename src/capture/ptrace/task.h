/*
 * The traced threads. As in the kernel, a thread, its process, its address space and its descriptor
 * table are separate things, shared separately.
 */
#pragma once

#include "arch/registers.h"
#include "arch/syscall.h"
#include "base/hash.h"
#include "capture/ptrace/probes/call_stack.h"
#include "capture/ptrace/probes/trap_state.h"
#include "linux/borrow.h"
#include "linux/procfs.h"
#include "linux/schedstat.h"
#include "linux/target_memory.h"
#include "track/tracker.h"

#include <signal.h>

struct space {
    unsigned users; /* processes */
    struct code_space *code;
    struct probe_set *probes; /* NULL while nothing has been put in it */
};

/* One of the kernel's descriptor tables. The tracker holds its contents. */
struct files {
    unsigned users;    /* threads */
    unsigned changing; /* calls in progress that close descriptors */
    bool unreliable;   /* it changes unseen, so every use is checked */
    bool hidden;       /* tcptrace has been refused a look */
    bool has_io_uring;
    int64_t swept_us;       /* when the last sweep that listed it began */
    unsigned forks;         /* in progress */
    struct id_list changed; /* meanwhile: a child may have these descriptors as they were before */
};

static inline table_key files_key(const struct files *files)
{
    return (uintptr_t)files;
}

/* What lasts when a signal interrupts a call and the kernel starts it again. */
struct call_span {
    struct position position;
    int64_t seen_us;
    bool began_unseen; /* before the attach, so that it has no duration */

    bool restarted;         /* tcptrace has hidden an EINTR */
    int64_t deadline_us;    /* when it would have timed out but for that; 0 for never */
    int64_t timeout_result; /* and what it would have returned */
};

struct call {
    struct raw_call raw;
    struct call_span span;

    socket_key socket; /* 0 if the call is not on one */
    bool holds_socket; /* by OBSERVED_CALL_ENTER */
    enum socket_support support;
    enum protocol proto;
    enum socket_type type;
    enum call_class class;
    int fd;
    uint32_t name_room;

    uint64_t clone_flags;
    bool changes_table;
    bool forks;
    bool renames;
};

/* The syscall of any kind that a thread is in or was last in, followed across restarts. */
struct latest_call {
    struct native_call native;
    struct position position;
    struct registers registers; /* as it began; only with -k */
    int64_t began_us;           /* 0 if there has been none */
    bool has_registers;
    bool began_unseen;
    bool restarts;      /* it has returned only to start again */
    bool was_signalled; /* it has returned for a signal, whether or not it starts again */
    bool polls;
    bool resumed_a_poll; /* before the attach */
};

/* What the thread's syscall records have yet to account for. */
struct unreported_times {
    int64_t read_us; /* 0 if there is no baseline */
    struct schedstat reported;
    int64_t polled_us;
    int64_t polling_since_us; /* 0 if it is not polling */
};

enum task_phase {
    TASK_SPAWNING, /* still tcptrace's own code, before the exec */
    TASK_TRACED,
    TASK_UNWANTED, /* the kernel attached it, but -f was not given */
    TASK_GUEST,    /* the same, but until its exec it shares memory that has breakpoints */
    TASK_EXITING,
};

struct process {
    pid_t pid;
    struct task *tasks;
    bool followed;
    bool dismissed;       /* it has left the set of targets */
    bool was_told_to_end; /* by a signal, at which its `blocked` records were written */
    struct space *space;
    struct memory_file *memory; /* in the task table */
    int64_t signalled_us[NSIG]; /* when a thread last took each process-wide signal */

    bool probed; /* it has been set up for breakpoints, and the rest is known */
    struct kernel_sigaction trap_action;
    bool trap_may_be_reset;   /* a breakpoint may have undone `trap_action` */
    uint64_t syscall_address; /* of an instruction that it can be made to run; 0 if not yet found */
    UT_hash_handle hh;
};

struct task {
    struct actor who;
    struct process *process;
    struct files *files; /* NULL unless the phase is TASK_TRACED */
    enum task_phase phase;
    long options;
    int64_t named_us; /* when who.comm was read; 0 if it must be read again */

    bool interrupted; /* by tcptrace, and not yet stopped */
    bool woken;       /* it has stopped since, but its next call will feel it */
    bool stepping;    /* it was resumed so as to stop at every syscall */
    bool watched;     /* it must be, until its next call */

    bool in_call;
    struct call call;
    struct reading closing; /* the socket's state as a close began */

    /* An interrupted call, which will start again or fail once any signal handler has run. */
    struct {
        bool present;
        bool restarts_next;
        unsigned calls_since;
        struct raw_call raw;
        struct call_span span;
    } suspended;

    struct latest_call latest;
    struct unreported_times times;

    struct call_stack timed_calls;
    struct open_tls_call *tls_calls; /* kept by probes/tls_calls.c */
    struct trap_mask trap;
    bool owes_breakpoint; /* it has run one, and has yet to stop for it */

    struct task *prev, *next; /* in its process */
    UT_hash_handle hh;
};

#define MEMORY_FILES 64

struct task_table {
    struct task *tasks;
    struct process *processes;
    long options; /* of ptrace, the same for all */
    struct memory_file memories[MEMORY_FILES];
};

struct task *task_find(const struct task_table *table, pid_t tid);
struct process *process_find(const struct task_table *table, pid_t pid);

struct task *task_add(struct task_table *table, pid_t pid, pid_t tid);

/*
 * Its call, its descriptor table and, for the last of a process, its space must have been let go.
 */
void task_remove(struct task_table *table, struct task *task);

void task_change_tid(struct task_table *table, struct task *task, pid_t tid);

static inline size_t task_count(const struct task_table *table)
{
    return HASH_COUNT(table->tasks);
}

static inline struct fd_ref task_fd(const struct task *task, int fd)
{
    return (struct fd_ref){task->who.pid, task->who.tid, fd};
}

/* Valid until another process's is asked for. */
static inline struct memory task_memory(const struct task *task)
{
    return memory_file_use(task->process->memory, task->who.pid, task->who.tid);
}

/* Stops the thread as soon as it can be stopped. That makes some blocked calls fail with EINTR. */
void task_interrupt(struct task *task);
