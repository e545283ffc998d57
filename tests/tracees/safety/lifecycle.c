/* Threads and processes that begin and end in the ways that are hardest to follow. */
#include "scenarios.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static void send_on_new_connection(void)
{
    struct tcp_pair pair = tcp_pair();

    MUST(write(pair.client, "hello", 5));
    say("{\"pid\": %d, \"tid\": %d, \"lport\": %d}", getpid(), gettid(), local_port(pair.client));
    MUST(close(pair.client));
}

static void send_and_end(int size)
{
    (void)size;
    send_on_new_connection();
}

static void *exec_self(void *unused)
{
    (void)unused;
    ready();
    execl("/proc/self/exe", "lifecycle", "send", NULL);
    err(EXIT_FAILURE, "exec");
}

/* The main thread is in a socket call when the other takes over its id. */
static void exec_from_thread(int size)
{
    (void)size;
    int quiet = tcp_pair().client;
    start_thread(exec_self, NULL);
    MUST(recv(quiet, &(char){0}, 1, 0));
}

static void *outlive(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    ready();
    send_on_new_connection();
    exit(EXIT_SUCCESS);
}

static void leader_exits(int when_told)
{
    static pthread_t leader;

    if (when_told)
        ready();
    leader = pthread_self();
    start_thread(outlive, &leader);
    pthread_exit(NULL);
}

static int keep_parent_waiting(void *unused)
{
    (void)unused;
    MUST(write(STDOUT_FILENO, "in vfork\n", 9));
    wait_for_test();
    return 7;
}

/* This is vfork with a stack of its own, on which the child may call functions. */
static void stay_in_vfork(int size)
{
    static char stack[64 * 1024] __attribute__((aligned(16)));
    int status = 0;

    (void)size;
    ready();
    pid_t child = MUST(
        clone(keep_parent_waiting, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
    MUST(waitpid(child, &status, 0));
    say("child exited with %d", WEXITSTATUS(status));
}

struct relay {
    atomic_bool finish;
    pthread_barrier_t finished;
    int fd;
};

/* Each thread starts the next and ends, so one that an attach misses leaves its line untraced. */
static void *pass_baton(void *argument)
{
    struct relay *relay = argument;

    if (relay->finish) {
        MUST(write(relay->fd, "x", 1));
        pthread_barrier_wait(&relay->finished);
    } else {
        pthread_detach(start_thread(pass_baton, relay));
    }
    return NULL;
}

static void thread_relays(int count)
{
    static struct relay relay;

    relay.fd = tcp_pair().client;
    pthread_barrier_init(&relay.finished, NULL, (unsigned)count + 1);
    for (int i = 0; i < count; i++)
        pthread_detach(start_thread(pass_baton, &relay));
    ready();
    relay.finish = true;
    pthread_barrier_wait(&relay.finished);
}

static void *use_private_table(void *argument)
{
    int fd = *(int *)argument;

    MUST(unshare(CLONE_FILES));
    MUST(dup2(tcp_pair().client, fd));
    ready();
    MUST(write(fd, "thread", 6));
    say("{\"thread\": %d}", local_port(fd));
    return NULL;
}

/* One number names different sockets in two threads. */
static void unshared_table(int size)
{
    int fd = tcp_pair().client;

    (void)size;
    pthread_join(start_thread(use_private_table, &fd), NULL);
    MUST(write(fd, "main", 4));
    say("{\"main\": %d}", local_port(fd));
}

static int replace_descriptor(void *argument)
{
    const int *fds = argument;

    return dup2(fds[1], fds[0]) < 0;
}

/* Another process changes this one's descriptors. */
static void shared_table(int size)
{
    static char stack[64 * 1024] __attribute__((aligned(16)));
    int fds[] = {tcp_pair().client, tcp_pair().client};

    (void)size;
    MUST(write(fds[0], "old", 3));
    say("{\"old\": %d}", local_port(fds[0]));
    pid_t child = MUST(clone(replace_descriptor, stack + sizeof stack, CLONE_FILES | SIGCHLD, fds));
    MUST(waitpid(child, NULL, 0));
    MUST(write(fds[0], "newer", 5));
    say("{\"new\": %d}", local_port(fds[0]));
}

static void on_signal(int number)
{
    static const char line[] = "handled\n";

    (void)number;
    if (write(STDOUT_FILENO, line, sizeof line - 1) < 0)
        _exit(EXIT_FAILURE);
}

/* Receives once from the test's port, with a handler for SIGUSR1 that restarts the call. */
static void receive_once(int port)
{
    char bytes[64];
    int fd = connect_to_loopback(port);

    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                   NULL));
    MUST(sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal}, NULL));
    allow_attach();
    say("%d", getpid());
    say("received %zd", recv(fd, bytes, sizeof bytes, 0));
}

static atomic_int *signals_handled(void)
{
    static atomic_int count;

    return &count;
}

static void count_signal(int number)
{
    (void)number;
    ++*signals_handled();
}

static void *signal_self(void *argument)
{
    const atomic_bool *finish = argument;
    int sent = 0;

    for (; !*finish; sent++)
        MUST(tgkill(getpid(), gettid(), SIGUSR1));
    say("{\"sent\": %d, \"handled\": %d}", sent, *signals_handled());
    return NULL;
}

/* A thread that is nearly always receiving a signal. */
static void signal_storm(int size)
{
    static atomic_bool finish;

    (void)size;
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL));
    pthread_t thread = start_thread(signal_self, &finish);
    ready();
    finish = true;
    pthread_join(thread, NULL);
}

static void *wait_briefly(void *unused)
{
    int epoll = MUST(epoll_create1(0));

    for (;;) {
        if (epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) < 0)
            say("%s", strerror(errno));
    }
    return unused;
}

/* Event loops, which at any moment may be just entering their wait. */
static void brief_waits(int count)
{
    for (int i = 0; i < count; i++)
        start_thread(wait_briefly, NULL);
    ready();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"send", send_and_end},           {"exec_from_thread", exec_from_thread},
        {"leader_exits", leader_exits},   {"stay_in_vfork", stay_in_vfork},
        {"thread_relays", thread_relays}, {"unshared_table", unshared_table},
        {"shared_table", shared_table},   {"receive_once", receive_once},
        {"signal_storm", signal_storm},   {"brief_waits", brief_waits},
    };

    return RUN_SCENARIO(scenarios, argc, argv);
}
