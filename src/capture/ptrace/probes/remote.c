#include "capture/ptrace/probes/remote.h"

#include "base/fatal.h"
#include "capture/ptrace/stop.h"
#include "symbols/maps.h"

#include <errno.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define SEARCH_STEP 4096
#define EAGER_PEEKS 2000
#define PATIENT_PEEK_US 1000

bool remote_read_mask(pid_t tid, signal_bits *mask)
{
    return ptrace(PTRACE_GETSIGMASK, tid, sizeof *mask, mask) == 0;
}

void remote_write_mask(pid_t tid, signal_bits mask)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

static uint64_t search_for_syscall(const struct sites *sites, const struct mapping *mapping)
{
    uint8_t code[SEARCH_STEP];

    for (uint64_t at = mapping->start;
         at < mapping->end && sites_read(sites, at, code, sizeof code); at += sizeof code) {
        ptrdiff_t offset = arch_find_syscall(code, sizeof code);
        if (offset >= 0)
            return at + (uint64_t)offset;
    }
    return 0;
}

/* From the top down, which comes to the vdso or the loader first. 0 if there is none. */
static uint64_t find_syscall_instruction(const struct sites *sites, pid_t tid)
{
    struct maps maps = {0};
    uint64_t address = 0;

    maps_read(&maps, tid);
    for (size_t i = maps.count; i-- > 0 && address == 0;) {
        if (maps.items[i].executable && maps.items[i].path[0] != '\0')
            address = search_for_syscall(sites, &maps.items[i]);
    }
    maps_deinit(&maps);
    return address;
}

/* Never blocks in waitid(): a killed leader is not reported until its threads have been served. */
static bool await_stop(pid_t tid, struct stop *stop)
{
    for (unsigned tries = 0;; tries++) {
        struct proc_stat stat;
        enum peek_result result = stop_peek(tid, stop);
        if (result != PEEK_RUNNING)
            return result == PEEK_STOPPED;
        if (tries < EAGER_PEEKS)
            sched_yield();
        else if (proc_read_stat(tid, &stat) != 0 || stat.state == 'Z')
            return false;
        else
            usleep(PATIENT_PEEK_US);
    }
}

struct run {
    int64_t result;
    bool killed;
    bool took_sigstop;
    bool passed_trap;
};

static void run_one_call(pid_t tid, struct run *run)
{
    for (;;) {
        struct syscall_stop syscall;
        struct stop stop;

        ptrace(PTRACE_SYSCALL, tid, NULL, NULL);
        run->killed = !await_stop(tid, &stop) || stop.kind == STOP_EXITING ||
                      stop.kind == STOP_DEAD || stop.kind == STOP_EXEC;
        /*
         * Any other signal is the kernel's answer to the call, such as a seccomp filter's SIGSYS.
         */
        if (run->killed || (stop.kind == STOP_SIGNAL && stop.signal != SIGSTOP))
            return;
        run->took_sigstop |= stop.kind == STOP_SIGNAL;
        run->passed_trap |= stop.kind == STOP_GROUP || stop.kind == STOP_TRAP;
        if (stop.kind == STOP_SYSCALL && stop_read_syscall(tid, &syscall) &&
            syscall.moment == MOMENT_EXIT) {
            run->result = syscall.result;
            return;
        }
    }
}

/* A filter that tcptrace has too, as in a container, allows the calls that are made here. */
static bool has_filter_of_its_own(const struct task *task)
{
    struct proc_status own;
    struct proc_status theirs;
    int added = task->options & PTRACE_O_TRACESECCOMP ? 1 : 0;

    return proc_read_status(getpid(), &own) != 0 || proc_read_status(task->who.tid, &theirs) != 0 ||
           theirs.seccomp_filters > own.seccomp_filters + added;
}

static bool set_options(const struct task *task, long more)
{
    return ptrace(PTRACE_SETOPTIONS, task->who.tid, NULL, task->options | more) == 0;
}

int64_t remote_syscall(struct task *task, const struct sites *sites, long number,
                       const uint64_t args[CALL_ARGS])
{
    pid_t tid = task->who.tid;
    struct run run = {.result = -EPERM};
    struct cpu_state saved;
    signal_bits mask = 0;

    if (task->process->syscall_address == 0)
        task->process->syscall_address = find_syscall_instruction(sites, tid);
    if (task->process->syscall_address == 0 || !cpu_read(tid, &saved) ||
        !remote_read_mask(tid, &mask))
        return -ESRCH;

    /* A seccomp filter may kill for a call that it does not expect. Only root can set it aside. */
    if (has_filter_of_its_own(task) && !set_options(task, PTRACE_O_SUSPEND_SECCOMP))
        return -EPERM;

    struct cpu_state calling = saved;
    cpu_prepare_syscall(&calling, task->process->syscall_address, number, args);
    /* Until they are put back, the thread's registers exist only here. So nothing may allocate. */
    sigset_t own_mask = fatal_hold_off();
    cpu_write(tid, &calling);
    remote_write_mask(tid, ~(signal_bits)0);
    run_one_call(tid, &run);
    set_options(task, 0);
    if (!run.killed) {
        cpu_write(tid, &saved);
        remote_write_mask(tid, mask);
    }
    fatal_allow(&own_mask);
    if (run.killed)
        return -ESRCH;
    if (run.took_sigstop)
        kill(task->who.pid, SIGSTOP);
    /* This brings it back to a group stop that it was run out of. */
    if (run.passed_trap)
        task_interrupt(task);
    return run.result;
}
