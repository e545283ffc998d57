/*
 * waits TIMEOUT_MS: one thread for each kind of blocking call. Whenever a call returns, its thread
 * says how, and waits again if it was interrupted. The test's first line starts the calls, and its
 * second ends the program.
 *
 * SIGUSR1 has a handler, SIGUSR2 has one with SA_RESTART, and SIGPIPE is ignored.
 */
#include "scenarios.h"

#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <time.h>

struct waiter {
    const char *name;
    int (*prepare)(void); /* makes the descriptor to wait on */
    long (*wait)(const struct waiter *waiter);
    int fd;
    int timeout_ms;
    pid_t tid;
    pthread_barrier_t *started;
};

static struct timespec timeout_of(const struct waiter *waiter)
{
    return (struct timespec){waiter->timeout_ms / 1000, waiter->timeout_ms % 1000 * 1000000L};
}

static int quiet_connection(void)
{
    return tcp_pair().client;
}

static int full_socket(void)
{
    int pair[2];

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    while (send(pair[0], "x", 1, MSG_DONTWAIT) == 1)
        continue;
    return pair[0];
}

static int new_socket(void)
{
    return MUST(socket(AF_INET, SOCK_STREAM, 0));
}

static int new_epoll(void)
{
    return MUST(epoll_create1(0));
}

static long in_epoll_wait(const struct waiter *waiter)
{
    return epoll_wait(waiter->fd, &(struct epoll_event){0}, 1, waiter->timeout_ms);
}

static long in_epoll_pwait(const struct waiter *waiter)
{
    sigset_t none;

    sigemptyset(&none);
    return epoll_pwait(waiter->fd, &(struct epoll_event){0}, 1, waiter->timeout_ms, &none);
}

static long in_recv(const struct waiter *waiter)
{
    return recv(waiter->fd, &(char){0}, 1, 0);
}

static long in_read(const struct waiter *waiter)
{
    return read(waiter->fd, &(char){0}, 1);
}

static long in_send(const struct waiter *waiter)
{
    return send(waiter->fd, "x", 1, 0);
}

static long in_accept(const struct waiter *waiter)
{
    return accept(waiter->fd, NULL, NULL);
}

/* A listener whose queue is full drops the SYN. */
static long in_connect(const struct waiter *waiter)
{
    static int port;

    if (port == 0) {
        struct pollfd listener = {.fd = listen_on_loopback(), .events = POLLIN};
        MUST(listen(listener.fd, 0));
        port = local_port(listener.fd);
        connect_to_loopback(port);
        MUST(poll(&listener, 1, -1));
    }
    struct sockaddr_in address = loopback_address(port);
    return connect(waiter->fd, (struct sockaddr *)&address, sizeof address);
}

static long in_poll(const struct waiter *waiter)
{
    return poll(&(struct pollfd){.fd = waiter->fd, .events = POLLIN}, 1, waiter->timeout_ms);
}

static long in_nanosleep(const struct waiter *waiter)
{
    struct timespec timeout = timeout_of(waiter);

    return nanosleep(&timeout, NULL);
}

static long in_sigtimedwait(const struct waiter *waiter)
{
    struct timespec timeout = timeout_of(waiter);
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    /* libc's wrapper may hide an EINTR. */
    return syscall(SYS_rt_sigtimedwait, &set, NULL, &timeout, _NSIG / 8);
}

static long in_io_getevents(const struct waiter *waiter)
{
    struct timespec timeout = timeout_of(waiter);
    aio_context_t context = 0;

    MUST(syscall(SYS_io_setup, 1, &context));
    return syscall(SYS_io_getevents, context, 1, 1, &(struct io_event){0}, &timeout);
}

static long long now_ms(void)
{
    struct timespec now;

    MUST(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/*
 * Not through stdio: the test would take a thread that waits for its lock to be back in its call.
 */
static void write_result(const struct waiter *waiter, int error, long long ms)
{
    char line[128];
    int length = snprintf(line, sizeof line, "{\"call\": \"%s\", \"errno\": %d, \"ms\": %lld}\n",
                          waiter->name, error, ms);

    MUST(write(STDOUT_FILENO, line, (size_t)length));
}

static void *keep_waiting(void *argument)
{
    struct waiter *waiter = argument;
    int error = EINTR;

    waiter->tid = gettid();
    pthread_barrier_wait(waiter->started);
    pthread_barrier_wait(waiter->started);
    while (error == EINTR) {
        long long start_ms = now_ms();
        error = waiter->wait(waiter) < 0 ? errno : 0;
        write_result(waiter, error, now_ms() - start_ms);
    }
    return NULL;
}

static void start_waiter(struct waiter *waiter)
{
    struct timespec exact = timeout_of(waiter);
    struct timeval timeout = {exact.tv_sec, exact.tv_nsec / 1000};

    waiter->fd = waiter->prepare ? waiter->prepare() : -1;
    if (waiter->prepare && waiter->prepare != new_epoll) {
        MUST(setsockopt(waiter->fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout));
        MUST(setsockopt(waiter->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout));
    }
    start_thread(keep_waiting, waiter);
}

static void on_signal(int number)
{
    (void)number;
}

static void set_dispositions(void)
{
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL));
    MUST(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                   NULL));
    MUST(sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, NULL));
}

/* So that a signal to the whole process goes to one of the others. */
static void block_signals(void)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
}

int main(int argc, char **argv)
{
    static struct waiter waiters[] = {
        {.name = "epoll_wait", .prepare = new_epoll, .wait = in_epoll_wait},
        {.name = "epoll_pwait", .prepare = new_epoll, .wait = in_epoll_pwait},
        {.name = "recv", .prepare = quiet_connection, .wait = in_recv},
        {.name = "read", .prepare = quiet_connection, .wait = in_read},
        {.name = "send", .prepare = full_socket, .wait = in_send},
        {.name = "accept", .prepare = listen_on_loopback, .wait = in_accept},
        {.name = "connect", .prepare = new_socket, .wait = in_connect},
        {.name = "poll", .prepare = quiet_connection, .wait = in_poll},
        {.name = "nanosleep", .wait = in_nanosleep},
        {.name = "sigtimedwait", .wait = in_sigtimedwait},
        {.name = "io_getevents", .wait = in_io_getevents},
    };
    static pthread_barrier_t started;

    if (argc != 2)
        errx(EXIT_FAILURE, "usage: waits TIMEOUT_MS");
    set_dispositions();
    pthread_barrier_init(&started, NULL, COUNT_OF(waiters) + 1);
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        waiters[i].timeout_ms = (int)strtol(argv[1], NULL, 10);
        waiters[i].started = &started;
        start_waiter(&waiters[i]);
    }
    pthread_barrier_wait(&started);
    block_signals();
    allow_attach();
    printf("{\"pid\": %d, \"threads\": {", getpid());
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        printf("%s\"%s\": %d", i > 0 ? ", " : "", waiters[i].name, waiters[i].tid);
    say("}}");
    wait_for_test();
    pthread_barrier_wait(&started);
    say("{}");
    wait_for_test();
    return EXIT_SUCCESS;
}
