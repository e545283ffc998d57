#include "capture/ptrace/descriptors.h"

#include "capture/ptrace/files.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <sys/prctl.h>

/* From <linux/close_range.h>, which came with Linux 5.9. */
#define RANGE_UNSHARE (1U << 1)

static void take_last_look(struct tracer *tracer, struct task *task, struct descriptor_view view)
{
    struct fd_ref ref = task_fd(task, view.fd);

    if (view.is_last && tracer->sweeper.enabled)
        socket_reader_look(&tracer->reader, &ref, view.socket, OCCASION_LOOK, tracer->now_us);
}

void descriptors_take_last_look(struct tracer *tracer, struct task *task, unsigned first,
                                unsigned last)
{
    struct descriptor_view view = {.fd = (int)MIN(first, INT_MAX) - 1};

    while (
        tracker_next_descriptor(tracer->tracker, files_key(task->files), DESCRIPTORS_LAST, &view) &&
        (unsigned)view.fd <= last)
        take_last_look(tracer, task, view);
}

static void begin_change(struct task *task)
{
    task->call.changes_table = true;
    task->files->changing++;
}

static uint64_t clone_flags(const struct task *task)
{
    const struct raw_call *raw = &task->call.raw;
    struct memory memory = task_memory(task);
    uint64_t flags = 0;

    if (raw->id == CALL_vfork)
        return CLONE_VM | CLONE_VFORK;
    if (raw->id == CALL_clone)
        return raw->args[0];
    if (raw->id == CALL_clone3)
        (void)memory_read_words(&memory, raw->args[0], sizeof flags, &flags, 1);
    return flags;
}

static void begin_clone(struct tracer *tracer, struct task *task)
{
    uint64_t flags = clone_flags(task);

    /*
     * The table gets a user that may not be traced, or that cannot be told from one that shares it.
     */
    if (((flags & CLONE_FILES) != 0) != ((flags & CLONE_THREAD) != 0))
        task->files->unreliable = true;
    task->call.clone_flags = flags;
    task->call.forks = !(flags & CLONE_THREAD);
    if (!task->call.forks)
        return;
    task->files->forks++;
    tracer_observe(tracer, &(struct observation){.kind = OBSERVED_HANDOVER_BEGIN});
}

void descriptors_end_fork(struct tracer *tracer, struct task *task)
{
    if (task->in_call && task->call.forks) {
        if (--task->files->forks == 0)
            task->files->changed.count = 0;
        tracer_observe(tracer, &(struct observation){.kind = OBSERVED_HANDOVER_END});
    }
    task->call.forks = false;
}

void descriptors_end_call(struct tracer *tracer, struct task *task)
{
    descriptors_end_fork(tracer, task);
    if (task->call.changes_table)
        task->files->changing--;
    task->call.changes_table = false;
}

struct passing {
    struct tracer *tracer;
    struct task *task;
};

static void note_departure(void *context, int fd)
{
    struct passing *passing = context;
    struct descriptor_view view = files_lookup(passing->tracer, passing->task, fd);

    take_last_look(passing->tracer, passing->task, view);
    tracer_observe(passing->tracer,
                   &(struct observation){.kind = OBSERVED_PASS, .socket = view.socket});
}

static void note_new_fd(struct tracer *tracer, struct task *task, int fd)
{
    files_check(tracer, task, fd, END_CLOSE, (struct opened){0});
}

static void note_arrival(void *context, int fd)
{
    struct passing *passing = context;

    files_check(passing->tracer, passing->task, fd, END_CLOSE,
                (struct opened){.has_arrived = true});
}

/* A peek gives a copy of a descriptor, which is still to arrive. */
static void note_copy(void *context, int fd)
{
    struct passing *passing = context;

    note_new_fd(passing->tracer, passing->task, fd);
}

static bool may_pass_fds(const struct call *call)
{
    enum call_shape shape = raw_call_shape(&call->raw);

    return (shape == SHAPE_MESSAGE || shape == SHAPE_MESSAGES) && call->support == SUPPORT_SHOWN &&
           call->proto == PROTO_UNIX;
}

/* Visits the descriptors in messages `first` to `count` - 1. */
static void each_passed_fd(struct tracer *tracer, struct task *task, size_t first, int64_t count,
                           void (*found)(void *context, int fd))
{
    struct memory memory = task_memory(task);
    struct message_walk walk = {&task->call.raw, &memory, count, first};
    struct message_ref message;

    while (message_next(&walk, &message))
        message_each_passed_fd(&walk, &message, found, &(struct passing){tracer, task});
}

static void finish_passing(struct tracer *tracer, struct task *task, int64_t result)
{
    const struct raw_call *raw = &task->call.raw;
    int64_t done = raw_call_shape(raw) == SHAPE_MESSAGES ? MAX(result, 0) : result >= 0;

    /* Those that were not sent are back with the sender. */
    if (task->call.class == CLASS_SEND)
        each_passed_fd(tracer, task, (size_t)done, message_count_offered(raw), note_arrival);
    else if (done > 0)
        each_passed_fd(tracer, task, 0, done,
                       raw_call_message_flags(raw) & MSG_PEEK ? note_copy : note_arrival);
}

void descriptors_enter(struct tracer *tracer, struct task *task)
{
    const struct raw_call *raw = &task->call.raw;
    enum call_shape shape = raw_call_shape(raw);

    if (shape == SHAPE_CLOSE) {
        begin_change(task);
    } else if (shape == SHAPE_REPLACE_FD) {
        take_last_look(tracer, task, files_cached(tracer, task, raw_call_int(raw, 1)));
        begin_change(task);
    } else if (raw->id == CALL_close_range) {
        descriptors_take_last_look(tracer, task, (unsigned)raw->args[0], (unsigned)raw->args[1]);
        begin_change(task);
    } else if (shape == SHAPE_EXEC) {
        descriptors_take_last_look(tracer, task, 0, UINT_MAX);
    } else if (shape == SHAPE_CLONE) {
        begin_clone(tracer, task);
    } else if (task->call.class == CLASS_SEND && may_pass_fds(&task->call)) {
        /* Now, because the receiver's return can be served before the sender's. */
        each_passed_fd(tracer, task, 0, message_count_offered(raw), note_departure);
    }
}

/* Another thread may have been given the number since, and its new socket must stay. */
static void finish_close(struct tracer *tracer, struct task *task, int64_t result)
{
    int fd = raw_call_int(&task->call.raw, 0);

    if (files_cached(tracer, task, fd).socket && (result != 0 || task->files->users > 1))
        note_new_fd(tracer, task, fd);
    else
        files_forget(tracer, task, fd, END_CLOSE);
}

static void note_new_socket(struct tracer *tracer, struct task *task, int fd)
{
    bool watched = !task->files->unreliable && !task->files->has_io_uring;

    files_check(tracer, task, fd, END_CLOSE,
                (struct opened){.is_new = true,
                                .is_watched = watched,
                                .is_unbound = watched && task->call.raw.id == CALL_socket});
}

static void finish_socketpair(struct tracer *tracer, struct task *task)
{
    struct memory memory = task_memory(task);
    uint64_t fds[2];

    if (!memory_read_words(&memory, task->call.raw.args[3], sizeof(int), fds, COUNT_OF(fds)))
        return;
    note_new_socket(tracer, task, (int)fds[0]);
    note_new_socket(tracer, task, (int)fds[1]);
    task->call.fd = (int)fds[0];
}

static void finish_close_range(struct tracer *tracer, struct task *task)
{
    const uint64_t *args = task->call.raw.args;

    if (args[2] & RANGE_UNSHARE) {
        descriptors_end_call(tracer, task);
        files_unshare(tracer, task, END_CLOSE);
    } else {
        files_check_range(tracer, task, (unsigned)args[0], (unsigned)args[1], END_CLOSE);
    }
}

static bool returns_new_fd(const struct raw_call *raw)
{
    int command = raw_call_int(raw, 1);

    return raw_call_shape(raw) == SHAPE_NEW_FD || raw_call_shape(raw) == SHAPE_REPLACE_FD ||
           raw->id == CALL_io_uring_setup ||
           (raw->id == CALL_fcntl && (command == F_DUPFD || command == F_DUPFD_CLOEXEC));
}

static void finish_success(struct tracer *tracer, struct task *task, int result)
{
    const struct raw_call *raw = &task->call.raw;

    if (raw->id == CALL_socket)
        note_new_socket(tracer, task, result);
    else if (raw->id == CALL_socketpair)
        finish_socketpair(tracer, task);
    else if (returns_new_fd(raw))
        note_new_fd(tracer, task, result);
    else if (raw->id == CALL_close_range)
        finish_close_range(tracer, task);
    else if (raw->id == CALL_unshare && (raw->args[0] & CLONE_FILES))
        files_unshare(tracer, task, END_CLOSE);
    else if (raw->id == CALL_prctl && raw_call_int(raw, 0) == PR_SET_NAME)
        task->named_us = 0;
}

void descriptors_exit(struct tracer *tracer, struct task *task, int64_t result)
{
    if (task->call.raw.id == CALL_close)
        finish_close(tracer, task, result);
    else if (may_pass_fds(&task->call))
        finish_passing(tracer, task, result);
    else if (result >= 0 && !task->call.socket)
        finish_success(tracer, task, (int)result);
    descriptors_end_call(tracer, task);
    files_warn_of_blind_spots(tracer, task);
}
