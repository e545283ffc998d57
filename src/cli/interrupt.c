#include "cli/interrupt.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t only_sigint(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    return set;
}

int interrupt_hold(void)
{
    sigset_t set = only_sigint();
    sigset_t blocked;
    struct sigaction action;

    sigaction(SIGINT, NULL, &action);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (action.sa_handler == SIG_IGN || sigismember(&blocked, SIGINT))
        return -1;

    int fd = signalfd(-1, &set, SFD_CLOEXEC);
    if (fd >= 0)
        pthread_sigmask(SIG_BLOCK, &set, NULL);
    return fd;
}

void interrupt_release(int fd)
{
    sigset_t set = only_sigint();

    if (fd < 0)
        return;
    /* The descriptor is never read, so the signal is still pending. */
    close(fd);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
