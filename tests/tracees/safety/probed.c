/* Programs that are easy to kill with a breakpoint in mk_leaf. Each says if it survived. */
#include "functions/opaque.h"
#include "scenarios.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static OPAQUE void mk_leaf(void)
{
    BARRIER();
}

/* The child calls the function once `gate` can be read, or at once if that is -1. */
static void start_child(int gate)
{
    if (MUST(fork()) != 0)
        return;
    if (gate >= 0)
        MUST(read(gate, &(char){0}, 1));
    mk_leaf();
    _exit(EXIT_SUCCESS);
}

static void await_child(void)
{
    int status = 0;

    MUST(wait(&status));
    if (status != 0)
        errx(EXIT_FAILURE, "a child ended with status %#x", (unsigned)status);
}

static void *keep_forking(void *finish)
{
    while (!*(atomic_bool *)finish) {
        start_child(-1);
        await_child();
        mk_leaf();
    }
    return NULL;
}

static void forking(int size)
{
    static atomic_bool finish;
    pthread_t thread = start_thread(keep_forking, &finish);

    (void)size;
    ready();
    finish = true;
    pthread_join(thread, NULL);
    say("survived");
}

static void many_children(int count)
{
    int gate[2];

    MUST(pipe(gate));
    ready();
    for (int i = 0; i < count; i++)
        start_child(gate[0]);
    ready();
    for (int i = 0; i < count; i++)
        MUST(write(gate[1], "x", 1));
    for (int i = 0; i < count; i++)
        await_child();
    say("survived");
}

/* Its own filter kills it if it maps memory. */
static void sandboxed(int size)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    (void)size;
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}));
    ready();
    mk_leaf();
    say("survived");
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"forking", forking},
        {"many_children", many_children},
        {"sandboxed", sandboxed},
    };

    return RUN_SCENARIO(scenarios, argc, argv);
}
