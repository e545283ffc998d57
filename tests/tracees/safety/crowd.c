/* Great numbers of calls, threads and connections. Each scenario waits before it ends. */
#include "scenarios.h"

#include <stdatomic.h>
#include <sys/resource.h>

#define CALLS_PER_THREAD 40

static void finish(void)
{
    say("done");
    wait_for_test();
}

static void exchange(struct tcp_pair pair, size_t size)
{
    char bytes[4096];

    memset(bytes, 'x', size);
    MUST(send(pair.client, bytes, size, 0));
    MUST(recv(pair.server, bytes, size, MSG_WAITALL));
}

/* With -s, a few calls make megabytes of lines. */
static void chatter(int exchanges)
{
    struct tcp_pair pair = tcp_pair();

    ready();
    for (int i = 0; i < exchanges; i++)
        exchange(pair, 4096);
    finish();
}

struct race {
    pthread_barrier_t start;
    atomic_long calls_left;
    int fd;
};

static void *take_calls(void *argument)
{
    struct race *race = argument;

    pthread_barrier_wait(&race->start);
    while (race->calls_left-- > 0)
        (void)recv(race->fd, &(char){0}, 1, MSG_DONTWAIT);
    return NULL;
}

/* The threads share a fixed number of calls: each makes as many as it is let. */
static void busy_threads(int count)
{
    static struct race race;
    pthread_t *threads = calloc((size_t)count, sizeof *threads);

    if (!threads)
        err(EXIT_FAILURE, "calloc");
    race.fd = tcp_pair().client;
    race.calls_left = (long)count * CALLS_PER_THREAD;
    pthread_barrier_init(&race.start, NULL, (unsigned)count + 1);
    for (int i = 0; i < count; i++)
        threads[i] = start_thread(take_calls, &race);
    ready();
    pthread_barrier_wait(&race.start);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    finish();
}

static void *keep_calling(void *argument)
{
    while (recv(*(int *)argument, &(char){0}, 1, MSG_DONTWAIT) < 0)
        continue;
    return NULL;
}

/* Under a tracer, these threads are nearly always stopped. */
static void spin(int count)
{
    static int fd;

    fd = tcp_pair().client;
    ready();
    for (int i = 0; i < count; i++)
        pthread_detach(start_thread(keep_calling, &fd));
    finish();
}

/* Each number has its own address in 127.0.0.0/8. */
static struct tcp_pair connect_from(int number, int listener, int port)
{
    struct sockaddr_in source = loopback_address(0);
    struct sockaddr_in target = loopback_address(port);
    struct tcp_pair pair = {.client = MUST(socket(AF_INET, SOCK_STREAM, 0))};

    source.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1 + (uint32_t)number);
    MUST(bind(pair.client, (struct sockaddr *)&source, sizeof source));
    MUST(connect(pair.client, (struct sockaddr *)&target, sizeof target));
    pair.server = MUST(accept(listener, NULL, NULL));
    return pair;
}

/* `count` sockets, which are both ends of half as many connections. */
static void hold_sockets(int count)
{
    struct tcp_pair *pairs = calloc((size_t)count / 2, sizeof *pairs);
    int listener = listen_on_loopback();
    int port = local_port(listener);
    struct rlimit limit;

    if (!pairs)
        err(EXIT_FAILURE, "calloc");
    MUST(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    MUST(setrlimit(RLIMIT_NOFILE, &limit));
    for (int i = 0; i < count / 2; i++)
        pairs[i] = connect_from(i, listener, port);
    ready();
    for (int i = 0; i < count / 2; i++)
        exchange(pairs[i], 1);
    free(pairs);
    finish();
}

/* Two rounds of short connections. They end in a reset, which leaves nothing in TIME_WAIT. */
static void churn(int count)
{
    struct linger at_once = {.l_onoff = 1};
    int listener = listen_on_loopback();
    int port = local_port(listener);

    ready();
    for (int i = 0; i < count; i++) {
        struct tcp_pair pair = connect_from(i, listener, port);
        MUST(setsockopt(pair.server, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
        MUST(close(pair.server));
        MUST(close(pair.client));
        if (i + 1 == count / 2)
            finish();
    }
    finish();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"chatter", chatter}, {"busy_threads", busy_threads},
        {"spin", spin},       {"hold_sockets", hold_sockets},
        {"churn", churn},
    };

    return RUN_SCENARIO(scenarios, argc, argv);
}
