#include "capture/ptrace/dispatch.h"

#include "capture/ptrace/lifecycle.h"
#include "capture/ptrace/probes/probes.h"
#include "capture/ptrace/probes/trap_signal.h"
#include "capture/ptrace/restart.h"
#include "capture/ptrace/sleepers.h"
#include "capture/ptrace/socket_calls.h"
#include "capture/ptrace/syscalls.h"

#include <sys/ptrace.h>

static bool is_command(const struct tracer *tracer, pid_t pid)
{
    return tracer->session->command && tracer->session->command->pid == pid;
}

static void resume(const struct tracer *tracer, struct task *task, int signal)
{
    bool wants_next_call = !tracer->config->seccomp || task->watched || task->suspended.present;

    task->stepping =
        task->phase == TASK_TRACED && (task->in_call || (wants_next_call && !tracer->leaving));
    ptrace(task->stepping ? PTRACE_SYSCALL : PTRACE_CONT, task->who.tid, NULL, (long)signal);
}

static void serve_syscall(struct tracer *tracer, struct task *task, const struct stop *stop,
                          bool interrupted)
{
    struct syscall_stop syscall;

    /* A filtered call of a thread that stops at every call stops twice on its way in. */
    if (stop->kind == STOP_SECCOMP && task->in_call)
        return;
    if (!stop_read_syscall(task->who.tid, &syscall))
        return;
    if (syscall.moment == MOMENT_ENTRY)
        syscall_enter(tracer, task, &syscall);
    else if (syscall.moment == MOMENT_EXIT)
        syscall_exit(tracer, task, &syscall, interrupted);
    /* An interrupt that came too late for the last call leaves its wake-up to this one. */
    task->woken = interrupted && syscall.moment == MOMENT_ENTRY;
}

/*
 * A thread that has not been stopping at syscalls may be on its way out of one that was disturbed.
 */
static void catch_up(struct tracer *tracer, struct task *task, bool interrupted, int signal)
{
    if (task->phase == TASK_TRACED && !task->stepping && !task->watched)
        syscall_catch_up(tracer, task, interrupted, signal);
}

/* Returns the signal that the thread is to get. */
static int serve_signal(struct tracer *tracer, struct task *task, const struct stop *stop,
                        bool interrupted)
{
    probes_serve_stop(tracer, task, stop);

    int signal = probes_serve_signal(tracer, task, stop->signal);
    if (signal != 0) {
        restart_note_signal(tracer, task, signal);
        catch_up(tracer, task, interrupted, signal);
        sleepers_note_signal(tracer, task, signal);
    }
    return signal == SIGTRAP && trap_signal_is_unwanted(task) ? 0 : signal;
}

/* Returns the signal that the thread is to get. */
static int serve_running(struct tracer *tracer, struct task *task, const struct stop *stop,
                         bool interrupted)
{
    switch (stop->kind) {
    case STOP_SIGNAL:
        return serve_signal(tracer, task, stop, interrupted);
    case STOP_SYSCALL:
    case STOP_SECCOMP:
        if (task->phase == TASK_TRACED)
            serve_syscall(tracer, task, stop, interrupted);
        return 0;
    case STOP_CLONE:
        lifecycle_clone(tracer, task, stop);
        break;
    case STOP_TRAP:
        catch_up(tracer, task, interrupted, 0);
        break;
    case STOP_GROUP:
        /* An EINTR that it is returning is the stop's own doing, and stays. */
        catch_up(tracer, task, false, SIGSTOP);
        task->watched = true;
        break;
    default:
        break;
    }
    probes_serve_stop(tracer, task, stop);
    return 0;
}

static void serve_death(struct tracer *tracer, const struct stop *stop)
{
    struct task *task = task_find(&tracer->tasks, stop->tid);

    /* Before its id can be reused, so that no signal is forwarded to a stranger. */
    if (is_command(tracer, stop->tid))
        session_note_command_exit(tracer->session, stop->wait_status);
    stop_take(stop);
    if (task)
        task_drop(tracer, task);
}

static void detach(struct tracer *tracer, struct task *task, const struct stop *stop)
{
    long signal = stop->kind == STOP_SIGNAL ? stop->signal : 0;

    if (task)
        probes_repair_sigtrap(tracer, task, stop);
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, signal) == 0 && task)
        task_drop(tracer, task);
}

/* A thread is let go as a call returns, which disturbs nothing. Breakpoints need their tracer. */
static bool can_be_dismissed(const struct tracer *tracer, const struct task *task,
                             const struct stop *stop)
{
    return task->process->dismissed && stop->kind == STOP_SYSCALL && !task->in_call &&
           !task->suspended.present && !task->watched && !task->interrupted &&
           !tracer->probes.enabled;
}

static void serve_task(struct tracer *tracer, struct task *task, const struct stop *stop)
{
    bool interrupted = task->interrupted || task->woken;
    int signal = stop->kind == STOP_SIGNAL ? stop->signal : 0;

    if (is_command(tracer, task->who.pid) && (stop->kind == STOP_GROUP || stop->kind == STOP_TRAP))
        session_note_command_stopped(tracer->session, stop->kind == STOP_GROUP);

    task->interrupted = false;
    if (stop->kind == STOP_EXITING)
        lifecycle_exiting(tracer, task);
    else if (task->phase == TASK_TRACED || task->phase == TASK_GUEST)
        signal = serve_running(tracer, task, stop, interrupted);

    if (can_be_dismissed(tracer, task, stop)) {
        socket_call_write(tracer);
        detach(tracer, task, stop);
        return;
    }
    /* A listening thread stays stopped, as it would untraced, until a SIGCONT makes it report. */
    if (stop->kind == STOP_GROUP && !task->owes_breakpoint)
        ptrace(PTRACE_LISTEN, task->who.tid, NULL, NULL);
    else
        resume(tracer, task, signal);
}

static struct task *task_at(struct tracer *tracer, const struct stop *stop)
{
    struct task *task = stop->kind == STOP_EXEC ? lifecycle_exec(tracer, stop) : NULL;

    if (!task)
        task = task_find(&tracer->tasks, stop->tid);
    return task ? task : task_adopt(tracer, stop->tid);
}

void dispatch_stop(void *context, const struct stop *stop)
{
    struct tracer *tracer = context;

    tracer->now_us = session_now(tracer->session);
    if (stop->kind == STOP_DEAD) {
        serve_death(tracer, stop);
    } else {
        struct task *task = task_at(tracer, stop);
        if (task && task->phase != TASK_UNWANTED)
            serve_task(tracer, task, stop);
        else
            detach(tracer, task, stop);
        tracer->stops++;
        tracer->held_us += session_now(tracer->session) - tracer->now_us;
    }
    socket_call_write(tracer);
    tracer->depth = 0;
    tracer_schedule(tracer, tracker_deadline(tracer->tracker));
}
