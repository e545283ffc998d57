/* The benchmark's workloads. Each prints the seconds that its measured part took. */
#include "functions/opaque.h"
#include "support.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#define MESSAGE_SIZE 4
#define SMALL_STACK ((size_t)64 * 1024)
#define MAX_THREADS 64

/* With main, libc's start-up, the workload's own functions and send, the stack is 36 deep. */
#define EXTRA_FRAMES 29

struct size {
    long count;
    long extra; /* idle connections, or threads */
};

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns this process's end of a connection to a child that drains it, or echoes. */
static int start_peer(int echoes)
{
    struct tcp_pair pair = tcp_pair();
    char bytes[MESSAGE_SIZE * 1024];

    MUST(setsockopt(pair.client, SOL_TCP, TCP_NODELAY, &(int){echoes}, sizeof(int)));
    if (MUST(fork()) > 0) {
        close(pair.server);
        return pair.client;
    }
    close(pair.client);
    while (MUST(recv(pair.server, bytes, sizeof bytes, 0)) > 0) {
        if (echoes)
            MUST(send(pair.server, bytes, MESSAGE_SIZE, 0));
    }
    _exit(0);
}

static OPAQUE double exchange(long count, int echoes)
{
    int fd = start_peer(echoes);
    char bytes[MESSAGE_SIZE] = "";
    double began = now();

    for (long i = 0; i < count; i++) {
        MUST(send(fd, bytes, sizeof bytes, 0));
        if (echoes)
            MUST(recv(fd, bytes, sizeof bytes, MSG_WAITALL));
    }
    close(fd);
    MUST(wait(NULL));
    return now() - began;
}

static double sends(struct size size)
{
    return exchange(size.count, 0);
}

static double ping_pong(struct size size)
{
    return exchange(size.count, 1);
}

/* One thread talks to itself, so that its CPU time is that of the calls alone. Gives one call's. */
static double own_calls(struct size size)
{
    struct tcp_pair pair = tcp_pair();
    char bytes[MESSAGE_SIZE] = "";
    clock_t began = clock();

    MUST(setsockopt(pair.client, SOL_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    for (long i = 0; i < size.count; i += 2) {
        MUST(send(pair.client, bytes, sizeof bytes, 0));
        MUST(recv(pair.server, bytes, sizeof bytes, 0));
    }
    return (double)(clock() - began) / CLOCKS_PER_SEC / (double)size.count;
}

/* Makes `extra` calls a second, once it has been attached to. */
static double paced(struct size size)
{
    struct tcp_pair pair = tcp_pair();
    char bytes[MESSAGE_SIZE] = "";

    ready();
    double began = now();
    for (long i = 0; i < size.count; i += 4) {
        MUST(send(pair.client, bytes, sizeof bytes, 0));
        MUST(recv(pair.server, bytes, sizeof bytes, 0));
        MUST(send(pair.server, bytes, sizeof bytes, 0));
        MUST(recv(pair.client, bytes, sizeof bytes, 0));
        if (now() < began + (double)i / (double)size.extra)
            usleep(1000);
    }
    say("%.9f", now() - began);
    pause();
    return 0;
}

/* Closing it sends a reset, which leaves no entry in the kernel's table to slow later runs. */
static int without_time_wait(int fd)
{
    MUST(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    return fd;
}

/* Each idle connection is held by one end here, and by the other in a child. */
static void open_idle_connections(long count)
{
    int listener = listen_on_loopback();
    struct rlimit files;

    MUST(getrlimit(RLIMIT_NOFILE, &files));
    files.rlim_cur = files.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &files));
    if (MUST(fork()) == 0) {
        MUST(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0));
        for (long i = 0; i < count; i++)
            without_time_wait(connect_to_loopback(local_port(listener)));
        pause();
    }
    for (long i = 0; i < count; i++)
        without_time_wait(MUST(accept(listener, NULL, NULL)));
}

/* Is attached to once its idle connections are open. */
static double connections(struct size size)
{
    int listener = listen_on_loopback();
    int port = local_port(listener);
    char bytes[MESSAGE_SIZE] = "";

    open_idle_connections(size.extra);
    ready();
    double began = now();
    for (long i = 0; i < size.count; i++) {
        int client = without_time_wait(connect_to_loopback(port));
        int server = MUST(accept(listener, NULL, NULL));
        MUST(send(client, bytes, sizeof bytes, 0));
        MUST(recv(server, bytes, sizeof bytes, 0));
        close(client);
        close(server);
    }
    return now() - began;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* The busy thread is the oldest, which the kernel's list of tracees has last. */
static double among_idle_threads(struct size size)
{
    struct tcp_pair pair = tcp_pair();
    char bytes[MESSAGE_SIZE] = "";
    pthread_attr_t attributes;
    pthread_t thread = 0;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    for (long i = 0; i < size.extra; i++) {
        if (pthread_create(&thread, &attributes, idle, NULL) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    }
    double began = now();
    for (long i = 0; i < size.count; i++) {
        MUST(send(pair.client, bytes, sizeof bytes, 0));
        MUST(recv(pair.server, bytes, sizeof bytes, 0));
    }
    return now() - began;
}

static OPAQUE double descend(int frames, int fd, long count) /* NOLINT(misc-no-recursion) */
{
    double began = now();
    double seconds = frames > 0 ? descend(frames - 1, fd, count) : 0;

    for (long i = 0; frames == 0 && i < count; i++)
        MUST(send(fd, "ping", MESSAGE_SIZE, 0));
    BARRIER();
    return frames > 0 ? seconds : now() - began;
}

static OPAQUE double deep_stack(struct size size)
{
    double seconds = descend(EXTRA_FRAMES, tcp_pair().client, size.count);

    BARRIER();
    return seconds;
}

long measured_function(long value);

OPAQUE long measured_function(long value)
{
    BARRIER();
    return value + 1;
}

static void *call_function(void *count)
{
    for (long i = 0; i < *(long *)count;)
        i = measured_function(i);
    return NULL;
}

static double functions(struct size size)
{
    pthread_t threads[MAX_THREADS];
    long each = size.count / size.extra;
    double began = now();

    for (long i = 0; i < size.extra && i < MAX_THREADS; i++)
        pthread_create(&threads[i], NULL, call_function, &each);
    for (long i = 0; i < size.extra && i < MAX_THREADS; i++)
        pthread_join(threads[i], NULL);
    return now() - began;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        double (*run)(struct size size);
    } workloads[] = {{"sends", sends},
                     {"ping-pong", ping_pong},
                     {"calls", own_calls},
                     {"paced", paced},
                     {"connections", connections},
                     {"idle-threads", among_idle_threads},
                     {"deep-stack", deep_stack},
                     {"functions", functions}};

    for (size_t i = 0; argc == 4 && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) == 0) {
            struct size size = {strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10)};
            say("%.9f", workloads[i].run(size));
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "usage: work WORKLOAD COUNT EXTRA");
}
