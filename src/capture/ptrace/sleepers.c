#include "capture/ptrace/sleepers.h"

#include "capture/blocked.h"
#include "capture/ptrace/stop.h"
#include "linux/sleeping.h"

/* For the threads that the attach has woken to go back to sleep. */
#define SETTLE_US (20 * US_PER_MS)

static void list_processes(void *context, struct id_list *pids)
{
    const struct tracer *tracer = context;

    for (const struct process *process = tracer->tasks.processes; process;
         process = process->hh.next) {
        if (process->followed)
            id_list_add(pids, process->pid);
    }
}

struct process_lister sleepers_lister(struct tracer *tracer)
{
    return (struct process_lister){list_processes, tracer};
}

#define LONG_CALL_US (100 * US_PER_MS)

/* A woken thread soon ends its call, or sleeps again. One that computes does neither. */
static bool has_slept_long(const struct task *task, int64_t now_us)
{
    struct native_call native;
    struct position position;

    return task->in_call && now_us - task->latest.began_us >= LONG_CALL_US &&
           (stop_comes_before(task->who.tid, monotonic_us() + SETTLE_US) ||
            sleeping_read_call(task->who.tid, &native, &position));
}

/* /proc shows no call for a thread that tracing or a signal has only just taken out of one. */
static bool was_just_woken(const struct task *task, int64_t now_us)
{
    const struct latest_call *latest = &task->latest;
    bool by_ending_signal =
        task->process->was_told_to_end && (latest->was_signalled || has_slept_long(task, now_us));
    bool by_attach = latest->began_unseen && task->in_call;

    return latest->restarts || by_ending_signal || by_attach;
}

static bool is_in_latest_call(const struct task *task, const struct sleeper *sleeper,
                              int64_t now_us)
{
    const struct latest_call *latest = &task->latest;

    if (latest->began_us == 0)
        return false;
    if (!sleeper->is_asleep)
        return was_just_woken(task, now_us);
    return (task->in_call || latest->restarts) && latest->position.ip == sleeper->position.ip &&
           latest->position.sp == sleeper->position.sp;
}

static void capture_stack(struct tracer *tracer, struct task *task, bool is_latest,
                          struct sleeper *sleeper)
{
    /* With only these two, the stack ends at the first frame that needs another register. */
    struct registers registers = {
        .values = {[REGISTER_STACK] = sleeper->position.sp, [REGISTER_IP] = sleeper->position.ip},
        .after_call = true};

    if (!tracer->unwinder || sleeper->native.architecture == arch_compat_architecture())
        return;
    if (is_latest && task->latest.has_registers)
        registers = task->latest.registers;
    backtrace_capture_from(&tracer->backtrace, tracer->unwinder, task->process->space->code,
                           task->who.tid, task_memory(task), registers);
    sleeper->stack = backtrace_describe(&tracer->backtrace);
}

static void refine(void *context, struct sleeper *sleeper)
{
    struct tracer *tracer = context;
    struct task *task = task_find(&tracer->tasks, sleeper->who.tid);

    if (!task || task->phase != TASK_TRACED) {
        sleeper->is_asleep = false;
        return;
    }

    bool is_latest = is_in_latest_call(task, sleeper, tracer->now_us);
    if (is_latest) {
        sleeper->is_asleep = true;
        sleeper->native = task->latest.native;
        sleeper->position = task->latest.position;
        sleeper->began_unseen = task->latest.began_unseen;
        sleeper->since_us =
            sleeper->began_unseen ? tracer->session->start_us : task->latest.began_us;
    }
    if (sleeper->is_asleep)
        capture_stack(tracer, task, is_latest, sleeper);
}

static void serve_others(void *context)
{
    struct tracer *tracer = context;

    waiter_serve(&tracer->waiter, session_now(tracer->session));
}

static struct blocked_look look_of(struct tracer *tracer)
{
    return (struct blocked_look){tracer->session, tracer->tracker, .refine = refine,
                                 .context = tracer};
}

int64_t sleepers_check_first_look(struct tracer *tracer)
{
    struct blocked_look look = look_of(tracer);

    if (tracer->session->command || tracer->has_had_first_look)
        return NEVER;
    if (sweeper_is_busy(&tracer->sweeper) || tracer->now_us < tracer->session->start_us + SETTLE_US)
        return tracer->now_us + SETTLE_US;
    tracer->has_had_first_look = true;
    look.at_attach = true;
    look.yield = serve_others;
    blocked_write_all(&look);
    return NEVER;
}

void sleepers_note_signal(struct tracer *tracer, struct task *task, int signal)
{
    const struct command *command = tracer->session->command;
    struct blocked_look look = look_of(tracer);

    /* A terminal's signals reach the whole group, but workers get SIGTERM in the normal course. */
    if (!command || task->phase != TASK_TRACED || task->process->was_told_to_end ||
        !(signal == SIGINT || signal == SIGQUIT ||
          (signal == SIGTERM && task->who.pid == command->pid)))
        return;
    task->process->was_told_to_end = true;
    blocked_write_process(&look, task->who.pid);
}

void sleepers_write_last(struct tracer *tracer)
{
    struct blocked_look look = look_of(tracer);

    blocked_write_all(&look);
}
