/* Usage: calls SCENARIO [ARG]... Sends one byte, or one for each library, from a known stack. */
#include "support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#define OWN_FRAME __attribute__((noinline, used))

static int sockets[2];

static inline __attribute__((always_inline)) void inlined(void)
{
    MUST(send(sockets[0], "x", 1, 0)); /* the send */
}

OWN_FRAME static void inner(void)
{
    inlined(); /* the inlined call */
}

OWN_FRAME static void *outer(void *unused)
{
    inner(); /* the real call */
    return unused;
}

/* NOLINTNEXTLINE(misc-no-recursion): its purpose. */
OWN_FRAME static void descend(long depth)
{
    volatile char padding[3000];

    padding[0] = 0;
    if (depth > 1)
        descend(depth - 1);
    else
        outer(NULL);
    padding[1] = padding[0];
}

OWN_FRAME static void handler(int signal)
{
    (void)signal;
    outer(NULL);
}

OWN_FRAME static void interrupted(void)
{
    static char stack[1 << 16];

    MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL));
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
                   NULL));
    MUST(raise(SIGUSR1));
}

OWN_FRAME static void call_plugin(const char *path)
{
#ifdef NO_PLUGINS
    errx(EXIT_FAILURE, "a static program cannot load %s", path);
#else
    void *plugin = dlopen(path, RTLD_NOW);

    if (!plugin)
        errx(EXIT_FAILURE, "%s", dlerror());
    ready();
    ((void (*)(int))dlsym(plugin, "plugin_run"))(sockets[0]);
    dlclose(plugin);
#endif
}

int main(int argc, char **argv)
{
    pthread_t thread;

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    if (strcmp(argv[1], "plugins") == 0) {
        for (int i = 2; i < argc; i++)
            call_plugin(argv[i]);
    } else if (strcmp(argv[1], "deep") == 0) {
        descend(strtol(argv[2], NULL, 10));
    } else if (strcmp(argv[1], "signal") == 0) {
        interrupted();
    } else if (strcmp(argv[1], "thread") == 0) {
        pthread_create(&thread, NULL, outer, NULL);
        pthread_join(thread, NULL);
    } else {
        outer(NULL);
    }
    if (strcmp(argv[1], "exec") == 0)
        MUST(execv(argv[2], argv + 2));
    return 0;
}
