/* Calls functions named mk_* in the way that its argument names, and says how often. */
#include "opaque.h"
#include "support.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#define THREADS 8
#define CALLS 200

static OPAQUE long mk_leaf(long value)
{
    BARRIER();
    return value * 3 + 1;
}

static void call_leaf(long count)
{
    for (long i = 0; i < count; i++) {
        if (mk_leaf(i) != i * 3 + 1)
            errx(EXIT_FAILURE, "wrong result");
    }
}

static void in_threads(void *(*run)(void *), void *argument, void (*meanwhile)(void *))
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, argument);
    if (meanwhile)
        meanwhile(argument);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *call_in_thread(void *unused)
{
    call_leaf(CALLS);
    return unused;
}

static void threads(void)
{
    in_threads(call_in_thread, NULL, NULL);
    say("{\"mk_leaf\": %d}", THREADS * CALLS);
}

static void *spin_in_thread(void *stop)
{
    while (!atomic_load((atomic_bool *)stop)) {
        call_leaf(10);
        usleep(100);
    }
    return NULL;
}

static void stop_when_told(void *stop)
{
    ready();
    atomic_store((atomic_bool *)stop, true);
}

static void spin(void)
{
    atomic_bool stop = false;

    in_threads(spin_in_thread, &stop, stop_when_told);
    say("survived");
}

static OPAQUE long mk_recurse(long depth) /* NOLINT(misc-no-recursion) */
{
    long result = depth == 0 ? 0 : mk_recurse(depth - 1) + mk_recurse(depth - 1);

    BARRIER();
    return result + 1;
}

static void recursion(void)
{
    say("{\"mk_recurse\": %ld}", mk_recurse(6));
}

static OPAQUE long mk_odd(long left);

static OPAQUE long mk_even(long left) /* NOLINT(misc-no-recursion) */
{
    return left == 0 ? mk_leaf(0) : mk_odd(left - 1);
}

static OPAQUE long mk_odd(long left) /* NOLINT(misc-no-recursion) */
{
    return mk_even(left - 1);
}

static void tail(void)
{
    mk_even(100);
    mk_even(0);
    say("{\"mk_even\": 52, \"mk_odd\": 50, \"mk_leaf\": 2}");
}

static OPAQUE void mk_jump(jmp_buf *back)
{
    longjmp(*back, 1);
}

static OPAQUE void mk_jumped_over(jmp_buf *back)
{
    mk_jump(back);
    BARRIER();
}

static OPAQUE void mk_lands(void)
{
    jmp_buf back;

    for (volatile int i = 0; i < 3; i++) {
        if (setjmp(back) == 0)
            mk_jumped_over(&back);
        usleep(100000);
    }
}

static void jump(void)
{
    mk_lands();
    say("{\"mk_lands\": 1, \"mk_jumped_over\": 3, \"mk_jump\": 3}");
}

static void expect_success(pid_t child)
{
    int status = 0;

    MUST(waitpid(child, &status, 0));
    if (status != 0)
        errx(EXIT_FAILURE, "a child ended with status %#x", (unsigned)status);
}

static OPAQUE pid_t mk_fork(void)
{
    pid_t child = MUST(fork());

    BARRIER();
    return child;
}

static void forks(void)
{
    char name[] = "true";
    pid_t child = mk_fork();

    call_leaf(5);
    if (child == 0)
        _exit(0);
    expect_success(child);

    child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        _exit(mk_leaf(0) - 1 != 0); /* NOLINT(clang-analyzer-unix.Vfork) */
    expect_success(child);
    if (posix_spawnp(&child, name, NULL, NULL, (char *[]){name, NULL}, environ) != 0)
        errx(EXIT_FAILURE, "cannot spawn");
    expect_success(child);
    call_leaf(5);
    say("{\"mk_fork\": 1, \"mk_leaf\": 16}");
}

static atomic_int *handled(void)
{
    static atomic_int count;

    return &count;
}

static OPAQUE void mk_handler(int signal)
{
    mk_leaf(signal);
    ++*handled();
}

static void handle(int signal)
{
    struct sigaction action = {.sa_handler = mk_handler, .sa_flags = SA_RESTART};

    sigfillset(&action.sa_mask);
    MUST(sigaction(signal, &action, NULL));
}

/* Many of these signals come while the thread is stopped at a breakpoint. */
static void signals(void)
{
    long calls = 0;

    handle(SIGALRM);
    for (; *handled() < CALLS; calls++) {
        if (calls % 8 == 0)
            MUST(setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 30}, NULL));
        call_leaf(1);
    }
    MUST(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    say("{\"mk_leaf\": %ld, \"mk_handler\": %d}", calls + *handled(), *handled());
}

static void expect_trap_handled(int times)
{
    MUST(raise(SIGTRAP));
    if (*handled() != times)
        errx(EXIT_FAILURE, "SIGTRAP was handled %d times, not %d", *handled(), times);
}

static void blocked(void)
{
    sigset_t mask;

    handle(SIGTRAP);
    sigfillset(&mask);
    MUST(sigprocmask(SIG_SETMASK, &mask, NULL));
    ready();
    call_leaf(10);
    MUST(sigprocmask(SIG_SETMASK, NULL, &mask));
    if (!sigismember(&mask, SIGTRAP))
        errx(EXIT_FAILURE, "SIGTRAP was unblocked");
    sigemptyset(&mask);
    MUST(sigprocmask(SIG_SETMASK, &mask, NULL));
    expect_trap_handled(1);
    expect_trap_handled(2);

    MUST(sigaction(SIGTRAP, &(struct sigaction){.sa_handler = SIG_IGN}, NULL));
    call_leaf(10);
    expect_trap_handled(2);
    say("{\"mk_leaf\": 22, \"mk_handler\": 2}");
}

static OPAQUE void mk_think(void)
{
    usleep(50000);
    BARRIER();
}

static OPAQUE void mk_reply(int fd)
{
    MUST(write(fd, "pong", 4));
    MUST(close(fd));
}

static OPAQUE void mk_serve(int fd)
{
    mk_think();
    mk_reply(fd);
    BARRIER();
}

static void serve(void)
{
    mk_serve(tcp_pair().server);
    say("{\"mk_serve\": 1, \"mk_think\": 1, \"mk_reply\": 1}");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"threads", threads}, {"spin", spin},       {"recursion", recursion},
                 {"tail", tail},       {"jump", jump},       {"forks", forks},
                 {"signals", signals}, {"blocked", blocked}, {"serve", serve}};

    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "usage: shapes MODE");
}
