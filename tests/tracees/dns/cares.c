/* Usage: cares NAME... Looks each name up, for both families, with c-ares. */
#include "support.h"

#include <ares.h>
#include <sys/select.h>

/* Newer versions would have an event thread do this. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void discard(void *context, int status, int timeouts, struct ares_addrinfo *found)
{
    (void)context, (void)timeouts;
    if (status == ARES_SUCCESS)
        ares_freeaddrinfo(found);
}

static void run_until_idle(ares_channel channel)
{
    for (;;) {
        fd_set readable = {0};
        fd_set writable = {0};
        struct timeval room;
        int count = ares_fds(channel, &readable, &writable);

        if (count == 0)
            return;
        MUST(select(count, &readable, &writable, NULL, ares_timeout(channel, NULL, &room)));
        ares_process(channel, &readable, &writable);
    }
}

int main(int argc, char **argv)
{
    const struct ares_addrinfo_hints hints = {.ai_family = AF_UNSPEC};
    struct ares_options options = {.timeout = 1000};
    ares_channel channel;

    ready();
    if (ares_init_options(&channel, &options, ARES_OPT_TIMEOUTMS) != ARES_SUCCESS)
        errx(EXIT_FAILURE, "c-ares did not start");
    for (int i = 1; i < argc; i++) {
        ares_getaddrinfo(channel, argv[i], NULL, &hints, discard, NULL);
        run_until_idle(channel);
    }
    ares_destroy(channel);
    return 0;
}
