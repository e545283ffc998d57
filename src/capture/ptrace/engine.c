/*
 * The ptrace engine's loop. It runs on a thread of its own, and lets go of the targets by ending
 * that thread: the kernel then detaches them where they are. PTRACE_DETACH would first need each
 * one stopped, and that disturbs blocked calls.
 */
#include "capture/engine.h"

#include "base/thread.h"
#include "capture/ptrace/attach.h"
#include "capture/ptrace/dispatch.h"
#include "capture/ptrace/filter.h"
#include "capture/ptrace/lifecycle.h"
#include "capture/ptrace/probes/probes.h"
#include "capture/ptrace/rescue.h"
#include "capture/ptrace/restart.h"
#include "capture/ptrace/sleepers.h"
#include "capture/ptrace/socket_calls.h"
#include "capture/ptrace/sweeps.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Pending calls are looked for at most this often, as that takes a look at every thread. */
#define PENDING_GRAIN_US (100 * US_PER_MS)

#define SETTLE_STEP_US (20 * US_PER_MS)
#define ENTRY_PATIENCE_US (200 * US_PER_MS)
#define RESTORE_TRIES 3
#define SETTLE_LIMIT_US (10 * US_PER_SECOND)

struct ptrace_state {
    struct tracer tracer;
    struct sock_fprog filter;
    bool attached;
    struct error *error;
};

static void run_timers(struct tracer *tracer, int64_t now_us)
{
    int64_t pending_us = NEVER;

    tracer->now_us = now_us;
    tracer->next_timer_us = session_run_timers(tracer->session, now_us);
    attach_follow_targets(tracer);
    for (struct task *task = tracer->tasks.tasks; task; task = task->hh.next) {
        tracer_schedule(tracer, restart_check_deadline(tracer, task));
        tracer->depth = (int64_t)task->timed_calls.count;
        int64_t due_us = socket_call_check_pending(tracer, task);
        pending_us = MIN(pending_us, due_us);
    }
    tracer->depth = 0;
    tracer_schedule(tracer, MAX(pending_us, now_us + PENDING_GRAIN_US));
    tracer_observe(tracer, &(struct observation){.kind = OBSERVED_TIME});
    tracer_schedule(tracer, tracker_deadline(tracer->tracker));
    tracer_schedule(tracer, sweeper_check(&tracer->sweeper, tracer->now_us));
    tracer_schedule(tracer, sleepers_check_first_look(tracer));
}

static bool has_work(const struct tracer *tracer)
{
    return !tracer->waiter.none_left || session_awaits_targets(tracer->session);
}

static void take_turn(struct tracer *tracer)
{
    int64_t now_us = session_now(tracer->session);

    if (now_us >= tracer->next_timer_us) {
        run_timers(tracer, now_us);
        return;
    }

    bool may_wait = tracer->waiter.has_served_all && !sweeper_is_busy(&tracer->sweeper);
    bool served = !may_wait && waiter_serve(&tracer->waiter, now_us);
    burden_check(&tracer->burden, tracer->session, tracer->stops, tracer->held_us, now_us);
    if (sweeper_is_busy(&tracer->sweeper))
        tracer_schedule(tracer, sweeper_step(&tracer->sweeper));
    else if (served)
        tracer_schedule(tracer, sweeper_check(&tracer->sweeper, tracer->now_us));
    else if (has_work(tracer))
        waiter_wait(&tracer->waiter, now_us, tracer->next_timer_us);
}

/* A thread in an uninterruptible wait, as in vfork, is in no call that its interrupt could fail. */
static bool awaits_interrupt(const struct tracer *tracer, bool look_closely)
{
    for (const struct task *task = tracer->tasks.tasks; task; task = task->hh.next) {
        struct proc_status status;
        bool awaited = task->interrupted || task->woken || task->owes_breakpoint ||
                       (tracer->probes.enabled && task->in_call && task->call.forks);
        if (awaited && task->phase != TASK_EXITING &&
            (!look_closely ||
             (proc_read_status(task->who.tid, &status) == 0 && status.state != 'D')))
            return true;
    }
    return false;
}

/* The kernel detaches a stopped thread as if signalled, which fails a wait that it is entering. */
static bool may_stop_at_entry(const struct tracer *tracer)
{
    for (const struct task *task = tracer->tasks.tasks; task; task = task->hh.next) {
        if (task->stepping && !task->in_call)
            return true;
    }
    return false;
}

static void serve_last_stops(struct tracer *tracer)
{
    int64_t began_us = session_now(tracer->session);

    for (;;) {
        waiter_serve_all(&tracer->waiter);
        int64_t now_us = session_now(tracer->session);
        int64_t spent_us = now_us - began_us;
        if (spent_us > SETTLE_LIMIT_US ||
            !(awaits_interrupt(tracer, spent_us > SETTLE_STEP_US) ||
              (spent_us < ENTRY_PATIENCE_US && may_stop_at_entry(tracer))))
            return;
        session_sleep(tracer->session, now_us + SETTLE_STEP_US);
    }
}

/* No thread may be left holding an EINTR or a SIGTRAP of tcptrace's making. */
static void settle(struct tracer *tracer)
{
    probes_disarm(tracer);
    tracer->leaving = true;
    serve_last_stops(tracer);
    for (int i = 0; i < RESTORE_TRIES && probes_restore_actions(tracer); i++)
        serve_last_stops(tracer);
}

static void conclude(struct tracer *tracer)
{
    struct event stop = {0};

    sweeper_run_last(&tracer->sweeper);
    sleepers_write_last(tracer);
    tracer->now_us = session_now(tracer->session);
    probes_conclude(tracer, &stop);
    tracer_observe(tracer, &(struct observation){.kind = OBSERVED_END});
    EVENT_SET(&stop, stops, tracer->stops);
    EVENT_SET(&stop, held_us, tracer->held_us);
    session_end(tracer->session, &stop);
}

/* Filtered processes cannot do without their tracer. */
static void escort_to_exit(struct tracer *tracer)
{
    notify(&tracer->session->notifier,
           "recording has ended; with --seccomp-bpf tcptrace must stay until the command and its "
           "children exit");
    probes_disarm(tracer);
    conclude(tracer);
    while (!tracer->waiter.none_left)
        take_turn(tracer);
}

static void warn_of_lost_privileges(const struct session *session)
{
    struct stat program;

    if (geteuid() != 0 && stat(session->command->path, &program) == 0 &&
        (((program.st_mode & S_ISUID) && program.st_uid != geteuid()) ||
         ((program.st_mode & S_ISGID) && program.st_gid != getegid())))
        notify(&session->notifier, "%s is setuid or setgid, but runs without that while traced",
               session->command->path);
}

static bool attach(struct tracer *tracer, struct error *error)
{
    struct session *session = tracer->session;

    probes_prepare(tracer);
    rescue_prepare(tracer);
    if (session->command) {
        warn_of_lost_privileges(session);
        return attach_command(tracer, error);
    }
    if (!attach_processes(tracer, error))
        return false;
    session_begin(session);
    return true;
}

static void follow(struct tracer *tracer)
{
    const struct session *session = tracer->session;

    while (has_work(tracer) && !(session_should_stop(session) && session->start_us != 0))
        take_turn(tracer);

    if (tracer->config->seccomp && !tracer->waiter.none_left)
        escort_to_exit(tracer);
    else
        settle(tracer);
}

static void *trace(void *argument)
{
    struct ptrace_state *state = argument;
    struct tracer *tracer = &state->tracer;
    struct session *session = tracer->session;

    tracer->tid = gettid();
    tracer->now_us = session_now(session);
    state->attached = attach(tracer, state->error);
    if (state->attached)
        follow(tracer);
    rescue_cancel(tracer);
    return NULL;
}

static bool run(void *self, struct error *error)
{
    struct ptrace_state *state = self;
    struct tracer *tracer = &state->tracer;
    struct session *session = tracer->session;
    pthread_t thread = 0;

    state->error = error;
    if (!thread_start(&thread, trace, state, error))
        return false;
    pthread_join(thread, NULL);
    tracer->detached = true;
    if (!state->attached)
        return false;
    /* The command never got as far as its program. */
    if (session->start_us == 0)
        return command_await_exec(session->command, error);
    if (!session->ended)
        conclude(tracer);
    return true;
}

static void destroy(void *self)
{
    struct ptrace_state *state = self;
    struct tracer *tracer = &state->tracer;

    while (tracer->tasks.tasks)
        task_drop(tracer, tracer->tasks.tasks);
    probes_deinit(&tracer->probes);
    backtrace_deinit(&tracer->backtrace);
    if (tracer->unwinder)
        unwinder_destroy(tracer->unwinder);
    object_cache_deinit(&tracer->objects);
    sweeper_deinit(&tracer->sweeper);
    schedstat_cache_deinit(&tracer->schedstats);
    payload_copier_deinit(&tracer->capture);
    socket_reader_deinit(&tracer->reader);
    tracker_destroy(tracer->tracker);
    waiter_deinit(&tracer->waiter);
    free(state->filter.filter);
    free(state);
}

static void tracer_init(struct tracer *tracer, struct session *session)
{
    const struct live_config *config = session->config;

    tracer->session = session;
    tracer->config = config;
    session->lister = sleepers_lister(tracer);
    session->has_thread_times =
        !config->seccomp && schedstat_read(gettid(), &(struct schedstat){0});
    tracer->sees_all_closes = !config->seccomp || filter_stops_at(config, CALL_close_range);

    tracer->capture.string_limit = config->string_limit;
    tracer->capture.decoders = config_decoders(config);
    tracer->unwinder = config->stacks ? unwinder_create() : NULL;
    probes_init(&tracer->probes, config);
    tracer->tracker = session_create_tracker(session, socket_call_sink(tracer));
    sweeper_init(&tracer->sweeper, session, tracer->tracker, sweeps_source(tracer));
    socket_reader_init(&tracer->reader, config->query, tracer->tracker, &session->notifier);
    waiter_init(&tracer->waiter, session, &tracer->tasks);
    tracer->waiter.serve = dispatch_stop;
    tracer->waiter.context = tracer;
}

static void *create(struct session *session, struct error *error)
{
    if (!ARCH_HAS_BREAKPOINTS && config_has_probes(session->config)) {
        fail_with(
            error, STATUS_USAGE,
            "--func, --resolver and --tls need breakpoints under ptrace, and tcptrace has none "
            "for " ARCH_NAME "; the last two work with --engine=preload");
        return NULL;
    }

    struct ptrace_state *state = xcalloc(1, sizeof *state);
    tracer_init(&state->tracer, session);
    if (!session->config->seccomp)
        return state;
    if (!filter_build(session->config, &state->filter, error)) {
        destroy(state);
        return NULL;
    }
    session->command->filter = &state->filter;
    return state;
}

const struct engine ptrace_engine = {
    "ptrace",
    ABILITY_ATTACH | ABILITY_CALLS | ABILITY_STACKS | ABILITY_FUNCTIONS | ABILITY_SECCOMP |
        ABILITY_QUERY | ABILITY_BORROW | ABILITY_RESOLVER | NEEDS_PTRACE,
    create,
    run,
    destroy,
};
