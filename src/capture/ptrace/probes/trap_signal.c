#include "capture/ptrace/probes/trap_signal.h"

#include "capture/ptrace/probes/remote.h"
#include "capture/ptrace/stop.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#define ACTION_DEFAULT 0
#define ACTION_IGNORE 1

#define CLEARS_HANDLERS (UINT64_C(1) << 32) /* CLONE_CLEAR_SIGHAND, which older headers lack */
#define FRAME_REACH UINT64_C(1024)

/* Blocked together only by code that blocks every signal. */
#define SIGN_OF_FULL_MASK (SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGFPE))

enum action_argument {
    ARGUMENT_SET = 1,
    ARGUMENT_GET = 2,
};

static void exchange_action(struct task *task, const struct sites *sites,
                            enum action_argument argument)
{
    struct kernel_sigaction *action = &task->process->trap_action;
    uint64_t args[CALL_ARGS] = {SIGTRAP, 0, 0, sizeof(signal_bits)};
    struct cpu_state cpu;

    if (!cpu_read(task->who.tid, &cpu))
        return;
    args[argument] = cpu_spare_stack(&cpu, sizeof *action);
    if (sites_write(sites, args[argument], action, sizeof *action) &&
        remote_syscall(task, sites, SYS_rt_sigaction, args) == 0 &&
        !sites_read(sites, args[argument], action, sizeof *action))
        *action = (struct kernel_sigaction){0};
}

static bool is_ignored(const struct task *task)
{
    return task->process->trap_action.handler == ACTION_IGNORE;
}

static bool shows_default_action(const struct proc_status *status)
{
    return !((status->ignored | status->caught) & SIGNAL_BIT(SIGTRAP));
}

static bool has_default_action(const struct task *task)
{
    struct proc_status status;

    return proc_read_status(task->who.tid, &status) == 0 && shows_default_action(&status);
}

bool trap_signal_is_reset(const struct task *task)
{
    return task->process->trap_may_be_reset && has_default_action(task);
}

static bool has_siblings(const struct task *task)
{
    return task->process->tasks->next != NULL;
}

void trap_signal_inherit(struct process *child, const struct task *creator)
{
    child->trap_action = creator->process->trap_action;
    child->trap_may_be_reset = child->trap_action.handler != ACTION_DEFAULT;
    if (creator->call.clone_flags & CLEARS_HANDLERS)
        trap_signal_drop_handler(child);
}

void trap_signal_drop_handler(struct process *process)
{
    if (process->trap_action.handler != ACTION_IGNORE)
        trap_signal_forget(process);
}

void trap_signal_forget(struct process *process)
{
    process->trap_action = (struct kernel_sigaction){0};
    process->trap_may_be_reset = false;
}

static void exchange_at_interrupt(struct task *task, const struct sites *sites,
                                  enum action_argument argument)
{
    exchange_action(task, sites, argument);
    /*
     * Only on its way from another interrupt does the kernel restart a call that the thread was in.
     */
    task_interrupt(task);
}

void trap_signal_restore(struct task *task, const struct sites *sites)
{
    if (trap_signal_is_reset(task))
        exchange_at_interrupt(task, sites, ARGUMENT_SET);
}

void trap_signal_restore_if_alone(struct task *task, const struct sites *sites)
{
    if (has_siblings(task))
        return;
    trap_signal_restore(task, sites);
    task->process->trap_may_be_reset = false;
}

void trap_signal_learn_action(struct task *task, const struct sites *sites)
{
    struct proc_status status;
    bool is_read = proc_read_status(task->who.tid, &status) == 0;

    /* What a fork or an exec passed on stands, even if the exec ended a thread at a breakpoint. */
    task->process->trap_may_be_reset = task->process->trap_action.handler != ACTION_DEFAULT &&
                                       is_read && shows_default_action(&status);
    if (task->process->trap_may_be_reset)
        return;
    task->process->trap_action = (struct kernel_sigaction){
        .handler = status.ignored & SIGNAL_BIT(SIGTRAP) ? ACTION_IGNORE : ACTION_DEFAULT};
    if (status.caught & SIGNAL_BIT(SIGTRAP))
        exchange_at_interrupt(task, sites, ARGUMENT_GET);
}

void trap_signal_learn_mask(struct task *task)
{
    signal_bits mask = 0;

    task->trap.known = remote_read_mask(task->who.tid, &mask);
    task->trap.blocked = (mask & SIGNAL_BIT(SIGTRAP)) != 0;
    task->trap.in_handler = false;
}

static bool sets_trap_action(const struct raw_call *raw)
{
    return raw->id == CALL_rt_sigaction && raw_call_int(raw, 0) == SIGTRAP && raw->args[1] != 0;
}

/* Another thread that is in a call to set the action, or NULL. */
static struct task *find_setter(const struct task *task)
{
    for (struct task *other = task->process->tasks; other; other = other->next) {
        if (other != task && other->in_call && sets_trap_action(&other->call.raw))
            return other;
    }
    return NULL;
}

/*
 * Whether no other thread can be at a breakpoint, or is setting the action itself. They are not
 * interrupted to make it so, since that would cut their writes short.
 */
static bool may_ignore_now(const struct task *task)
{
    for (const struct task *other = task->process->tasks; other; other = other->next) {
        struct proc_status status;
        struct stop stop;
        if (other == task || other->in_call || other->phase == TASK_EXITING)
            continue;
        /* A breakpoint's signal may have merged with one that was sent. */
        if (stop_peek(other->who.tid, &stop) != PEEK_STOPPED || stop.kind == STOP_SIGNAL ||
            proc_read_status(other->who.tid, &status) != 0 ||
            (status.pending & SIGNAL_BIT(SIGTRAP)))
            return false;
    }
    return !find_setter(task);
}

static bool write_handler(const struct sites *sites, uint64_t action, uint64_t handler)
{
    return sites_write(sites, action + offsetof(struct kernel_sigaction, handler), &handler,
                       sizeof handler);
}

/* No other thread reads an action that lies in the caller's own frame, so it may be changed. */
static bool is_in_frame(const struct task *task, uint64_t address)
{
    return address - (task->call.span.position.sp - FRAME_REACH) < 2 * FRAME_REACH;
}

/* A signal that is waiting must be discarded at once, as the program expects. */
static bool should_put_off(const struct task *task)
{
    struct proc_status status;

    return task->trap.being_set.handler == ACTION_IGNORE && has_siblings(task) &&
           is_in_frame(task, task->call.raw.args[ARGUMENT_SET]) &&
           proc_read_status(task->who.tid, &status) == 0 &&
           !(status.pending & status.blocked & SIGNAL_BIT(SIGTRAP));
}

void trap_signal_enter_call(struct task *task, const struct sites *sites, bool is_armed)
{
    struct memory memory = task_memory(task);
    uint64_t action = task->call.raw.args[ARGUMENT_SET];

    /* Now, because the call may write the old action over the new. */
    if (!sets_trap_action(&task->call.raw) ||
        !memory.read(&memory, action, &task->trap.being_set, sizeof task->trap.being_set))
        return;
    /* The call runs beside the other threads, so it sets the default, as a breakpoint would. */
    task->trap.puts_off_ignoring =
        is_armed && should_put_off(task) && write_handler(sites, action, ACTION_DEFAULT);
}

/* A program may save the old action and put it back, so it must not be shown a reset one. */
static void correct_old_action(const struct task *task, const struct sites *sites, uint64_t action)
{
    uint64_t handler = task->process->trap_action.handler;
    struct kernel_sigaction shown;

    if (handler != ACTION_DEFAULT && sites_read(sites, action, &shown, sizeof shown) &&
        shown.handler == ACTION_DEFAULT)
        write_handler(sites, action, handler);
}

static void exit_sigaction(struct task *task, const struct sites *sites, bool succeeded)
{
    const struct raw_call *raw = &task->call.raw;
    bool was_put_off = task->trap.puts_off_ignoring;
    bool was_overwritten = succeeded && raw->args[ARGUMENT_GET] == raw->args[ARGUMENT_SET];

    task->trap.puts_off_ignoring = false;
    if (was_put_off && !was_overwritten)
        write_handler(sites, raw->args[ARGUMENT_SET], ACTION_IGNORE);
    if (!succeeded)
        return;
    if (raw->args[ARGUMENT_GET] != 0)
        correct_old_action(task, sites, raw->args[ARGUMENT_GET]);
    if (!sets_trap_action(raw))
        return;
    task->process->trap_action = task->trap.being_set;
    task->process->trap_may_be_reset = was_put_off;
    if (was_put_off && may_ignore_now(task))
        exchange_action(task, sites, ARGUMENT_SET);
}

void trap_signal_exit_call(struct task *task, const struct sites *sites, int64_t result)
{
    const struct raw_call *raw = &task->call.raw;

    if (raw->id == CALL_rt_sigprocmask || raw->id == CALL_rt_sigreturn)
        trap_signal_learn_mask(task);
    else if (raw->id == CALL_rt_sigaction && raw_call_int(raw, 0) == SIGTRAP)
        exit_sigaction(task, sites, result == 0);
    if (task->trap.was_raced && task->process->trap_action.handler > ACTION_IGNORE)
        exchange_action(task, sites, ARGUMENT_SET);
    task->trap.was_raced = false;
}

void trap_signal_note_delivery(struct task *task, int signal)
{
    struct kernel_sigaction *action = &task->process->trap_action;

    task->trap.in_handler = true;
    if (signal == SIGTRAP && action->handler > ACTION_IGNORE && (action->flags & SA_RESETHAND))
        action->handler = ACTION_DEFAULT;
}

/* A handler's mask is put in place with no stop, so it has to be told from what is left of it. */
static bool was_blocked(const struct task *task, signal_bits mask)
{
    struct proc_status status;

    if (task->trap.blocked || !task->trap.in_handler)
        return task->trap.blocked;
    if (task->process->trap_action.handler > ACTION_IGNORE && !find_setter(task) &&
        proc_read_status(task->who.tid, &status) == 0 && !(status.caught & SIGNAL_BIT(SIGTRAP)))
        return true;
    return (mask & SIGN_OF_FULL_MASK) == SIGN_OF_FULL_MASK;
}

void trap_signal_repair(struct task *task, const struct sites *sites)
{
    uint64_t handler = task->process->trap_action.handler;
    signal_bits mask = 0;
    bool blocked = (task->trap.blocked || task->trap.in_handler) &&
                   remote_read_mask(task->who.tid, &mask) && was_blocked(task, mask);

    if (blocked)
        remote_write_mask(task->who.tid, mask | SIGNAL_BIT(SIGTRAP));

    /* Which came first is not known, so the action is set once more as that call returns. */
    struct task *setter = find_setter(task);
    if (setter && blocked && !is_ignored(task)) {
        setter->trap.was_raced = true;
        return;
    }

    bool was_reset = is_ignored(task) || (blocked && handler != ACTION_DEFAULT);
    bool must_wait = is_ignored(task) && !may_ignore_now(task);
    task->process->trap_may_be_reset = must_wait;
    if (was_reset && !must_wait)
        exchange_action(task, sites, ARGUMENT_SET);
}

bool trap_signal_hides_hit(struct task *task, const siginfo_t *info)
{
    /* What kill() sends waits in another queue. */
    if (info->si_code == SI_USER || !has_default_action(task))
        return false;
    task->process->trap_may_be_reset = true;
    return true;
}

static bool is_being_ignored(const struct process *process)
{
    for (const struct task *task = process->tasks; task; task = task->next) {
        if (task->trap.puts_off_ignoring)
            return true;
    }
    return false;
}

bool trap_signal_is_unwanted(const struct task *task)
{
    struct proc_status status;
    siginfo_t info;

    return (is_ignored(task) || is_being_ignored(task->process)) &&
           ptrace(PTRACE_GETSIGINFO, task->who.tid, NULL, &info) == 0 && info.si_code <= SI_USER &&
           proc_read_status(task->who.tid, &status) == 0 && !(status.caught & SIGNAL_BIT(SIGTRAP));
}

bool trap_signal_is_pending(pid_t tid)
{
    struct __ptrace_peeksiginfo_args next = {.nr = 1};
    siginfo_t info;

    for (; ptrace(PTRACE_PEEKSIGINFO, tid, &next, &info) == 1; next.off++) {
        if (info.si_signo == SIGTRAP && info.si_code == SI_KERNEL)
            return true;
    }
    return false;
}
