#include "capture/ptrace/stop.h"

#include "base/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* After <sys/ptrace.h>, whose enumerators it hides with macros. */
#include <linux/ptrace.h>

#define STOP_POLL_NS 20000

/* Only this thread's tracees: the main thread's children are not its business. */
#define OWN_TRACEES (__WALL | __WNOTHREAD)
#define SYSCALL_TRAP (SIGTRAP | 0x80)

static enum stop_kind classify_trap(int signal, int event)
{
    switch (event) {
    case 0:
        return signal == SYSCALL_TRAP ? STOP_SYSCALL : STOP_SIGNAL;
    case PTRACE_EVENT_SECCOMP:
        return STOP_SECCOMP;
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
    case PTRACE_EVENT_CLONE:
        return STOP_CLONE;
    case PTRACE_EVENT_EXEC:
        return STOP_EXEC;
    case PTRACE_EVENT_EXIT:
        return STOP_EXITING;
    default:
        return signal == SIGTRAP ? STOP_TRAP : STOP_GROUP;
    }
}

static struct stop classify(const siginfo_t *info)
{
    struct stop stop = {.tid = info->si_pid, .kind = STOP_DEAD};

    if (info->si_code == CLD_EXITED) {
        stop.wait_status = W_EXITCODE(info->si_status, 0);
    } else if (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED) {
        stop.wait_status = info->si_status | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
    } else {
        stop.signal = info->si_status & 0xff;
        stop.kind = classify_trap(stop.signal, info->si_status >> 8);
    }
    return stop;
}

enum peek_result stop_peek(pid_t tid, struct stop *stop)
{
    siginfo_t info;

    info.si_pid = 0;
    if (waitid(tid == ANY_TRACEE ? P_ALL : P_PID, (id_t)tid, &info,
               WEXITED | WSTOPPED | WNOHANG | WNOWAIT | OWN_TRACEES) != 0)
        return errno == ECHILD ? PEEK_NO_TRACEE : PEEK_RUNNING;
    if (info.si_pid == 0)
        return PEEK_RUNNING;
    *stop = classify(&info);
    return PEEK_STOPPED;
}

bool stop_comes_before(pid_t tid, int64_t deadline_us)
{
    struct stop stop;
    enum peek_result result = stop_peek(tid, &stop);

    while (result == PEEK_RUNNING && monotonic_us() < deadline_us) {
        nanosleep(&(struct timespec){.tv_nsec = STOP_POLL_NS}, NULL);
        result = stop_peek(tid, &stop);
    }
    return result == PEEK_STOPPED;
}

bool stop_await(struct stop *stop)
{
    siginfo_t info;

    while (waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | OWN_TRACEES) != 0) {
        if (errno != EINTR)
            return false;
    }
    *stop = classify(&info);
    return true;
}

void stop_take(const struct stop *stop)
{
    siginfo_t info;

    waitid(P_PID, (id_t)stop->tid, &info,
           (stop->kind == STOP_DEAD ? WEXITED : WSTOPPED) | WNOHANG | OWN_TRACEES);
}

bool stop_is_at_exec(pid_t tid)
{
    siginfo_t info;

    return ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 &&
           info.si_code == (SIGTRAP | PTRACE_EVENT_EXEC << 8);
}

pid_t stop_other_thread(const struct stop *stop)
{
    unsigned long message = 0;

    return ptrace(PTRACE_GETEVENTMSG, stop->tid, NULL, &message) == 0 ? (pid_t)message : 0;
}

bool stop_read_syscall(pid_t tid, struct syscall_stop *syscall)
{
    struct ptrace_syscall_info info = {0};

    if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) < 0)
        return false;
    *syscall = (struct syscall_stop){.position = {info.instruction_pointer, info.stack_pointer},
                                     .native.architecture = info.arch};
    if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
        syscall->moment = MOMENT_EXIT;
        syscall->result = info.exit.rval;
    } else if (info.op != PTRACE_SYSCALL_INFO_NONE) {
        /* A seccomp stop lays the call out as an entry does. */
        syscall->moment = MOMENT_ENTRY;
        syscall->native.number = info.entry.nr;
        memcpy(syscall->native.args, info.entry.args, sizeof syscall->native.args);
    }
    return true;
}
