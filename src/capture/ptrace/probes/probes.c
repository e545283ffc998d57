#include "capture/ptrace/probes/probes.h"

#include "capture/front.h"
#include "capture/ptrace/probes/cost.h"
#include "capture/ptrace/probes/probe_set.h"
#include "capture/ptrace/probes/tls_calls.h"
#include "capture/ptrace/probes/trap_signal.h"
#include "capture/ptrace/space.h"
#include "linux/sleeping.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* With this many hits in so short a time, the target does little but stop for them. */
#define HITS_IN_BATCH 50000
#define HASTY_BATCH_US (10 * US_PER_SECOND)

void probes_init(struct probes *probes, const struct live_config *config)
{
    *probes = (struct probes){.enabled = config_has_probes(config)};
    matcher_init(&probes->matcher, config);
}

void probes_deinit(struct probes *probes)
{
    matcher_deinit(&probes->matcher);
}

void probes_prepare(struct tracer *tracer)
{
    if (!tracer->probes.enabled)
        return;
    tracer->probes.cost_us = probe_cost_us();
    notify(&tracer->session->notifier,
           "putting breakpoints in the target: kill -9 of process %d (%s) would leave them there "
           "and crash it; any other end takes them out",
           getpid(), tracer->session->front != 0 ? TRACER_NAME : "tcptrace");
}

static bool is_64_bit(struct tracer *tracer, struct task *task)
{
    size_t count = 0;
    const struct mapped_object *objects =
        code_space_objects(task->process->space->code, task->who.tid, &count);

    if (count == 0 || objects[0].is_64_bit)
        return true;
    if (!tracer->probes.warned_of_width)
        notify(&tracer->session->notifier, "process %d is 32-bit, so its functions cannot be timed",
               task->who.pid);
    tracer->probes.warned_of_width = true;
    return false;
}

void probes_study(struct tracer *tracer, struct task *task)
{
    if (!tracer->probes.enabled)
        return;

    struct code_space *code = task->process->space->code;
    size_t count = 0;
    const struct mapped_object *objects = code_space_objects(code, task->who.tid, &count);
    for (size_t i = 0; i < count; i++) {
        if (objects[i].is_64_bit)
            matcher_search(&tracer->probes.matcher, code, task->who.tid, &objects[i]);
    }
}

static void warn_of_memory(struct tracer *tracer, const struct task *task)
{
    if (!tracer->probes.warned_of_memory)
        notify(&tracer->session->notifier,
               "process %d does not allow its code to be changed or added to, so its functions "
               "cannot be timed",
               task->who.pid);
    tracer->probes.warned_of_memory = true;
}

static void refuse_shadow_stack(struct tracer *tracer, const struct task *task)
{
    probe_set_disarm(task->process->space->probes);
    if (!tracer->probes.warned_of_shadow_stack)
        notify(&tracer->session->notifier,
               "process %d has a shadow stack, which breakpoints would upset, so its functions "
               "cannot be timed",
               task->who.pid);
    tracer->probes.warned_of_shadow_stack = true;
}

/* Each thread has its own setting. */
static bool has_shadow_stack(const struct process *process)
{
    struct buffer status = {0};
    bool found = false;

    for (const struct task *task = process->tasks; task && !found; task = task->next) {
        status.length = 0;
        proc_read(task->who.tid, "status", &status);
        found = arch_has_shadow_stack(buffer_string(&status));
    }
    buffer_deinit(&status);
    return found;
}

static void arm(struct tracer *tracer, struct task *task)
{
    struct space *space = task->process->space;

    if (!probe_set_arm(space->probes, &tracer->probes.matcher, space->code, task->who.tid))
        warn_of_memory(tracer, task);
}

/*
 * A child of vfork from before the attach would run into the breakpoints with nobody to serve it.
 */
static bool has_untraced_guest(const struct tracer *tracer, const struct task *task)
{
    struct id_list children = {0};
    bool found = false;

    proc_list_children(task->who.pid, &children);
    for (size_t i = 0; i < children.count && !found; i++)
        found = !process_find(&tracer->tasks, children.ids[i]) &&
                memory_sharing(task->who.tid, children.ids[i]) == SHARING_SHARED;
    id_list_deinit(&children);
    return found;
}

static struct probe_set *create_set(struct tracer *tracer, const struct task *task)
{
    struct probe_set *set = probe_set_create(&tracer->probes, &task->who, NULL);

    if (!set && !tracer->probes.warned_of_limit)
        notify(&tracer->session->notifier,
               "too many processes: the functions of some cannot be timed; raise ulimit -n");
    tracer->probes.warned_of_limit |= !set;
    return set;
}

static void set_up_process(struct tracer *tracer, struct task *task, const struct stop *stop)
{
    struct space *space = task->process->space;

    /* Setting up may run a syscall in the thread, which would lose a signal that it is holding. */
    if (stop->kind == STOP_SIGNAL)
        task_interrupt(task);
    if ((stop->kind != STOP_TRAP && stop->kind != STOP_EXEC) ||
        (!space->probes && stop->kind == STOP_TRAP && has_untraced_guest(tracer, task)))
        return;

    task->process->probed = true;
    if (!space->probes && !tracer->probes.disarmed && is_64_bit(tracer, task))
        space->probes = create_set(tracer, task);
    if (!space->probes) {
        trap_signal_forget(task->process);
        return;
    }
    if (has_shadow_stack(task->process))
        refuse_shadow_stack(tracer, task);
    trap_signal_learn_action(task, &space->probes->sites);
    arm(tracer, task);
    if (!tracer->session->command && task->process->pid == tracer->session->targets.first)
        matcher_report_misses(&tracer->probes.matcher, &tracer->session->notifier, false);
}

void probes_repair_sigtrap(struct tracer *tracer, struct task *task, const struct stop *stop)
{
    const struct probe_set *set = task->process->space->probes;

    if (!set || stop->kind != STOP_TRAP)
        return;
    if (tracer->probes.restoring)
        trap_signal_restore(task, &set->sites);
    else
        trap_signal_restore_if_alone(task, &set->sites);
}

void probes_serve_stop(struct tracer *tracer, struct task *task, const struct stop *stop)
{
    if (!tracer->probes.enabled)
        return;
    if (!task->trap.known || stop->kind == STOP_EXEC)
        trap_signal_learn_mask(task);
    if (!task->process->probed)
        set_up_process(tracer, task, stop);
    probes_repair_sigtrap(tracer, task, stop);

    /* A breakpoint's signal must not be left waiting: tcptrace may be gone when it is delivered. */
    if ((stop->kind == STOP_GROUP || (stop->kind == STOP_TRAP && tracer->probes.disarmed)) &&
        trap_signal_is_pending(task->who.tid))
        task->owes_breakpoint = true;
}

static struct stack_owner owner_of(struct tracer *tracer, struct task *task,
                                   const struct memory *memory)
{
    task_refresh_name(tracer, task);
    return (struct stack_owner){&task->timed_calls,     &task->who,      memory,
                                &tracer->session->sink, tracer->tracker, tracer->config->flow,
                                tracer->now_us};
}

static void begin_lookup(struct timed_call *call, const struct cpu_state *cpu,
                         const struct memory *memory)
{
    call->lookup = xcalloc(1, sizeof *call->lookup);
    call->lookup->function = call->function->resolver;
    for (size_t i = 0; i < RESOLVER_ARGS; i++)
        call->lookup->args[i] = cpu_argument(cpu, memory, i);
    resolver_read_name(call->lookup, memory);
}

static struct stack callers_at(struct tracer *tracer, struct task *task, const struct site *site)
{
    if (!tracer->unwinder)
        return (struct stack){0};
    backtrace_capture(&tracer->backtrace, tracer->unwinder, task->process->space->code,
                      task->who.tid, task_memory(task), site->address);
    return backtrace_describe(&tracer->backtrace);
}

/* Returns the call that begins here, if one does. */
static struct timed_call *follow_calls(struct tracer *tracer, struct task *task,
                                       const struct site *site, const struct cpu_state *cpu)
{
    struct memory memory = task_memory(task);
    struct stack_owner owner = owner_of(tracer, task, &memory);
    struct position here = {site->address, cpu_position(cpu).sp};
    struct position returns_to;

    if (tracer->config->tls)
        tls_calls_serve(tracer, task, site, cpu);
    if (call_stack_returns_to(&task->timed_calls, &here))
        call_stack_return(&owner, &here, cpu_result(cpu), callers_at(tracer, task, site));
    if (!site->function || !cpu_return_position(cpu, &memory, &returns_to))
        return NULL;

    bool watched =
        site->function->name && probe_set_watch_return(task->process->space->probes, returns_to.ip);
    struct timed_call *call = call_stack_enter(&owner, site->function, &returns_to, watched);
    if (call && site->function->resolver)
        begin_lookup(call, cpu, &memory);
    return call;
}

/* A site that cannot have one is given up. */
static void ensure_detour(struct tracer *tracer, struct task *task, struct site *site)
{
    struct probe_set *set = task->process->space->probes;

    if (!site->planted || site->detour != 0)
        return;

    enum detour_result result = arenas_build_detour(&set->arenas, &set->sites, site, task);
    if (result == DETOUR_NO_ROOM) {
        warn_of_memory(tracer, task);
        probe_set_disarm(set);
    } else if (result == DETOUR_IMPOSSIBLE) {
        if (site->function && site->function->name)
            notify(&tracer->session->notifier,
                   "%s cannot be timed: its first instruction cannot be moved",
                   site->function->name);
        sites_retire(&set->sites, site);
        site->unusable = true;
    }
}

static void count_hit(struct tracer *tracer, const struct probe_set *set, struct site *site)
{
    struct probes *probes = &tracer->probes;

    site->hits++;
    if (probes->hits++ % HITS_IN_BATCH != 0 || probes->warned_of_rate)
        return;

    int64_t taken_us = MAX(tracer->now_us - probes->counted_from_us, 1);
    const char *busiest = taken_us < HASTY_BATCH_US ? probe_set_busiest_function(set) : NULL;
    probes->counted_from_us = tracer->now_us;
    probes->warned_of_rate = busiest != NULL;
    if (busiest)
        notify(&tracer->session->notifier,
               "breakpoints are stopping the target %lld times a second, which slows it "
               "greatly; time fewer functions (the most called is %s)",
               (long long)(HITS_IN_BATCH * US_PER_SECOND / taken_us), busiest);
}

static void serve_hit(struct tracer *tracer, struct task *task, struct site *site,
                      struct cpu_state *cpu)
{
    struct probe_set *set = task->process->space->probes;
    struct timed_call *call = NULL;

    tracer->probes.last_hit = task->who.tid;
    count_hit(tracer, set, site);
    trap_signal_repair(task, &set->sites);
    ensure_detour(tracer, task, site);
    if (task->phase == TASK_TRACED && !set->disarmed)
        call = follow_calls(tracer, task, site, cpu);
    cpu_move(cpu,
             (struct position){site->planted ? site->detour : site->address, cpu_position(cpu).sp});
    cpu_write(task->who.tid, cpu);
    if (call)
        call->start_us = session_now(tracer->session);
}

/* A handler must find the thread in the program's own code, where it can unwind and make sense. */
static void leave_detour(struct task *task, struct cpu_state *cpu)
{
    struct probe_set *set = task->process->space->probes;
    struct position position = cpu_position(cpu);
    struct detour detour;

    if (!arenas_find_detour(&set->arenas, position.ip, &detour))
        return;
    position = arch_leave_detour(&detour, position);
    cpu_move(cpu, position);
    cpu_write(task->who.tid, cpu);

    const struct site *site = sites_find(&set->sites, position.ip);
    if (site && site->function && site->address == arch_detour_origin(detour.code))
        call_stack_note_replay(&task->timed_calls, site->function, position.sp);
}

/* A retired site's address may by now hold a breakpoint of the program's own. */
static bool is_own_site(const struct probe_set *set, const struct site *site)
{
    uint8_t byte = 0;

    return site && (site->planted ||
                    (sites_read(&set->sites, site->address, &byte, 1) && byte != BREAKPOINT_BYTE));
}

/* A breakpoint's signal is lost in one that was sent to the thread a moment before. */
static void undo_breakpoint(struct task *task, const struct site *site, struct cpu_state *cpu)
{
    cpu_move(cpu, (struct position){site->address, cpu_position(cpu).sp});
    cpu_write(task->who.tid, cpu);
}

int probes_serve_signal(struct tracer *tracer, struct task *task, int signal)
{
    struct probe_set *set = tracer->probes.enabled ? task->process->space->probes : NULL;
    struct cpu_state cpu;
    siginfo_t info;

    if (!set || !cpu_read(task->who.tid, &cpu))
        return signal;

    struct site *site = signal == SIGTRAP ? sites_find(&set->sites, cpu_breakpoint(&cpu)) : NULL;
    bool was_hit =
        is_own_site(set, site) && ptrace(PTRACE_GETSIGINFO, task->who.tid, NULL, &info) == 0;
    /* If the program had a blocked SIGTRAP waiting, the breakpoint's merged with it. */
    bool merged = was_hit && info.si_code != SI_KERNEL;
    if (signal == SIGTRAP && !task->trap.blocked && trap_signal_is_unwanted(task)) {
        if (merged && trap_signal_hides_hit(task, &info))
            undo_breakpoint(task, site, &cpu);
        return signal;
    }
    if (!was_hit || (merged && !task->trap.blocked)) {
        leave_detour(task, &cpu);
        trap_signal_note_delivery(task, signal);
        return signal;
    }
    serve_hit(tracer, task, site, &cpu);
    /* It was run out of a group stop, or is awaited before a detach. */
    if (task->owes_breakpoint)
        task_interrupt(task);
    task->owes_breakpoint = false;
    return merged ? signal : 0;
}

static bool replaces_memory(const struct raw_call *raw)
{
    return raw->id == CALL_munmap || (raw->id == CALL_mmap && (raw->args[3] & MAP_FIXED));
}

/* After this, an ordinary user could not take the breakpoints out of the process's children. */
static bool hides_process(const struct raw_call *raw)
{
    return raw->id == CALL_prctl && raw_call_int(raw, 0) == PR_SET_DUMPABLE && raw->args[1] == 0 &&
           geteuid() != 0;
}

void probes_enter_call(struct tracer *tracer, struct task *task)
{
    struct probe_set *set = tracer->probes.enabled ? task->process->space->probes : NULL;
    const struct raw_call *raw = &task->call.raw;

    if (!set)
        return;
    trap_signal_enter_call(task, &set->sites, !set->disarmed);
    if (replaces_memory(raw)) {
        probe_set_forget(set, raw->args[0], raw->args[0] + raw->args[1]);
    } else if (hides_process(raw)) {
        warn_of_memory(tracer, task);
        probe_set_disarm(set);
    } else if (task->timed_calls.jumped_us != 0) {
        struct memory memory = task_memory(task);
        struct stack_owner owner = owner_of(tracer, task, &memory);
        call_stack_settle(&owner, task->call.span.position.sp);
    }
}

void probes_exit_call(struct tracer *tracer, struct task *task, int64_t result)
{
    if (!tracer->probes.enabled || !task->process->space->probes)
        return;
    trap_signal_exit_call(task, &task->process->space->probes->sites, result);
    if (result >= 0 && call_maps_code(&task->call.raw))
        arm(tracer, task);
    else if (result == 0 && arch_enables_shadow_stack(&task->call.raw))
        refuse_shadow_stack(tracer, task);
}

void probes_leave(struct tracer *tracer, struct task *task)
{
    tls_calls_forget(task);
    if (!task->timed_calls.calls)
        return;

    struct stack_owner owner = owner_of(tracer, task, NULL);
    call_stack_finish(&owner);
}

void probes_disarm(struct tracer *tracer)
{
    if (!tracer->probes.enabled)
        return;
    tracer->probes.disarmed = true;
    for (struct task *task = tracer->tasks.tasks; task; task = task->hh.next) {
        struct probe_set *set = task->process->space->probes;
        if (set && !set->disarmed)
            probe_set_disarm(set);
        bool must_stop = !task->in_call || task->trap.puts_off_ignoring;
        if (set && must_stop && task->phase != TASK_EXITING && !tracer->config->seccomp)
            task_interrupt(task);
    }
}

/* An interrupt would cut it short. */
static bool is_in_transfer(const struct task *task)
{
    struct memory memory = task_memory(task);
    struct native_call native;
    struct position position;
    struct raw_call raw;

    if (!sleeping_read_call(task->who.tid, &native, &position))
        return false;
    arch_decode_call(&native, &memory, &raw);
    return call_table[raw.id].class == CLASS_SEND || call_table[raw.id].class == CLASS_RECV;
}

static bool interrupt_to_restore(const struct process *process)
{
    for (struct task *task = process->tasks; task; task = task->next) {
        if (task->phase != TASK_TRACED || !trap_signal_is_reset(task) || is_in_transfer(task))
            continue;
        task_interrupt(task);
        return true;
    }
    return false;
}

bool probes_restore_actions(struct tracer *tracer)
{
    bool any = false;

    tracer->probes.restoring = true;
    for (struct process *process = tracer->tasks.processes; process; process = process->hh.next)
        any |= interrupt_to_restore(process);
    return any;
}

void probes_conclude(struct tracer *tracer, struct event *stop)
{
    if (!tracer->probes.enabled)
        return;
    for (struct task *task = tracer->tasks.tasks; task; task = task->hh.next)
        probes_leave(tracer, task);
    matcher_report_misses(&tracer->probes.matcher, &tracer->session->notifier, true);
    if (tracer->probes.cost_us >= 0)
        EVENT_SET(stop, probe_us, tracer->probes.cost_us);
}
