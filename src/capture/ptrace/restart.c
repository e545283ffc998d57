#include "capture/ptrace/restart.h"

#include <errno.h>
#include <sys/ptrace.h>

#define URING_HAS_ARGUMENT (1U << 3) /* IORING_ENTER_EXT_ARG, which may hold a timeout */

#define IGNORED_BY_DEFAULT \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH))

/* How long after another thread took a signal it can still be what woke this one. */
#define SIGNAL_MEMORY_US (250 * US_PER_MS)

#define NO_TIMEOUT 0
#define UNKNOWN_TIMEOUT (-1)

bool is_restart_result(int64_t result)
{
    return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND;
}

void restart_note_signal(struct tracer *tracer, struct task *task, int signal)
{
    siginfo_t info;

    if (!task->process->tasks->next || signal >= NSIG)
        return;
    /* A signal aimed at one thread wakes no other, unless it stops them all. */
    if (ptrace(PTRACE_GETSIGINFO, task->who.tid, NULL, &info) == 0 &&
        (info.si_code != SI_TKILL || (signal >= SIGSTOP && signal <= SIGTTOU)))
        task->process->signalled_us[signal] = tracer->now_us;
}

static signal_bits recently_taken(const struct tracer *tracer, const struct task *task)
{
    int64_t since = tracer->now_us - SIGNAL_MEMORY_US;
    signal_bits signals = 0;

    if (!task->call.span.began_unseen)
        since = MAX(since, task->call.span.seen_us);
    for (int signal = 1; signal < NSIG; signal++) {
        if (task->process->signalled_us[signal] >= since)
            signals |= SIGNAL_BIT(signal);
    }
    return signals;
}

static void note_signals_of_siblings(struct tracer *tracer, const struct task *task)
{
    for (struct task *other = task->process->tasks; other; other = other->next) {
        struct stop stop;
        if (other != task && stop_peek(other->who.tid, &stop) == PEEK_STOPPED &&
            stop.kind == STOP_SIGNAL)
            restart_note_signal(tracer, other, stop.signal);
    }
}

/*
 * The signal that woke a thread may since have been taken by a sibling. If that one is handled, the
 * EINTR must stay: the program may count on it to notice what the handler did.
 */
static bool was_woken_for_nothing(struct tracer *tracer, const struct task *task, int signal)
{
    struct proc_status status;

    if (proc_read_status(task->who.tid, &status) != 0)
        return false;

    signal_bits ignored = status.ignored | (IGNORED_BY_DEFAULT & ~status.caught);
    signal_bits own = (status.pending & ~status.blocked) | (signal ? SIGNAL_BIT(signal) : 0);
    if (own == 0)
        note_signals_of_siblings(tracer, task);

    /* No cause at all is a SIGCONT, which wakes every traced thread wherever it is queued. */
    signal_bits causes = own | (recently_taken(tracer, task) & ~status.blocked);
    return (causes & ~ignored) == 0;
}

static int64_t timespec_timeout(const struct task *task, size_t argument)
{
    const struct raw_call *raw = &task->call.raw;
    struct memory memory = task_memory(task);
    uint64_t time[2];

    if (raw->args[argument] == 0)
        return NO_TIMEOUT;
    if (!memory_read_words(&memory, raw->args[argument], raw->time_size, time, COUNT_OF(time)))
        return UNKNOWN_TIMEOUT;
    return (int64_t)MIN(time[0], INT32_MAX) * US_PER_SECOND + (uint32_t)time[1] / NS_PER_US + 1;
}

struct timeout {
    int64_t us;
    int64_t result;
};

static struct timeout wait_timeout(const struct task *task)
{
    const struct raw_call *raw = &task->call.raw;
    int milliseconds = raw_call_int(raw, 3);

    switch (raw->id) {
    case CALL_epoll_wait:
    case CALL_epoll_pwait:
        return (struct timeout){milliseconds < 0 ? NO_TIMEOUT : milliseconds * US_PER_MS + 1, 0};
    case CALL_epoll_pwait2:
        return (struct timeout){timespec_timeout(task, 3), 0};
    case CALL_rt_sigtimedwait:
        return (struct timeout){timespec_timeout(task, 2), -EAGAIN};
    case CALL_semtimedop:
        return (struct timeout){timespec_timeout(task, 3), -EAGAIN};
    case CALL_io_getevents:
        return (struct timeout){timespec_timeout(task, 4), 0};
    case CALL_io_uring_enter:
        return (struct timeout){raw->args[3] & URING_HAS_ARGUMENT ? UNKNOWN_TIMEOUT : NO_TIMEOUT,
                                0};
    default:
        return (struct timeout){NO_TIMEOUT, 0};
    }
}

static struct timeout socket_timeout(struct tracer *tracer, const struct task *task)
{
    const struct call *call = &task->call;
    struct fd_ref ref = task_fd(task, call->fd);
    bool inward = call->class == CLASS_RECV || call->class == CLASS_ACCEPT;
    struct socket_view socket;

    if (!tracker_describe(tracer->tracker, call->socket, NULL, &socket))
        return (struct timeout){UNKNOWN_TIMEOUT, -EAGAIN};
    if (socket.facts.support == SUPPORT_UNKNOWN)
        socket_reader_learn(&tracer->reader, &ref, &socket, NULL);
    bool shakes_hands = call->class == CLASS_CONNECT && facts_are_tcp(&socket.facts);

    return (struct timeout){
        socket_reader_timeout(&tracer->reader, &ref, &socket,
                              inward ? DIRECTION_IN : DIRECTION_OUT),
        shakes_hands ? -EINPROGRESS : -EAGAIN,
    };
}

static bool can_restart(const struct call *call)
{
    return raw_call_shape(&call->raw) == SHAPE_WAIT || (call->socket && call->class != CLASS_CLOSE);
}

/*
 * Without a deadline a stream of signals would put the timeout off for ever, so only one is hidden.
 */
static bool arm_deadline(struct tracer *tracer, struct task *task)
{
    struct call_span *span = &task->call.span;

    if (span->deadline_us != 0)
        return true;

    struct timeout timeout = task->call.socket ? socket_timeout(tracer, task) : wait_timeout(task);
    if (timeout.us > 0) {
        span->deadline_us = span->seen_us + timeout.us;
        span->timeout_result = timeout.result;
    }
    return timeout.us != UNKNOWN_TIMEOUT || !span->restarted;
}

static int64_t change_result(const struct task *task, int64_t result)
{
    arch_set_result(task->who.tid, result);
    return result;
}

int64_t restart_settle(struct tracer *tracer, struct task *task, int64_t result, bool interrupted,
                       int signal)
{
    struct call_span *span = &task->call.span;

    /* To the kernel a restarted connect is a second one, which times out differently. */
    if (result == -EALREADY && span->restarted && task->call.class == CLASS_CONNECT)
        return change_result(task, -EINPROGRESS);
    if (result != -EINTR || !can_restart(&task->call))
        return result;
    if ((!interrupted && !was_woken_for_nothing(tracer, task, signal)) ||
        !arm_deadline(tracer, task))
        return result;

    if (span->deadline_us != 0 && tracer->now_us >= span->deadline_us)
        return change_result(task, span->timeout_result);
    span->restarted = true;
    /*
     * The kernel acts on this result only if it looks for signals, and a sibling may have taken it.
     */
    if (task->stepping)
        ptrace(PTRACE_INTERRUPT, task->who.tid, NULL, NULL);
    return change_result(task, -ERESTARTNOHAND);
}

int64_t restart_check_deadline(struct tracer *tracer, struct task *task)
{
    int64_t deadline_us = task->call.span.deadline_us;

    if (!task->in_call || deadline_us == 0 || task->interrupted)
        return NEVER;
    if (tracer->now_us < deadline_us)
        return deadline_us;
    task_interrupt(task);
    return NEVER;
}
