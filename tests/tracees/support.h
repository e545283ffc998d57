/*
 * What C tracees share. A tracee talks to its test in lines: it says on standard output that it is
 * ready and what really happened, and waits on standard input to be told to go on.
 */
#pragma once

#include <arpa/inet.h>
#include <err.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The result of a call that returns a negative number on failure; a failure ends the program. */
#define MUST(call)                                                     \
    ({                                                                 \
        __auto_type must_result = (call);                              \
        if (must_result < 0)                                           \
            err(EXIT_FAILURE, "%s:%d: %s", __FILE__, __LINE__, #call); \
        must_result;                                                   \
    })

/* Sends the test one line. */
__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...)
{
    va_list args;

    flockfile(stdout);
    va_start(args, format);
    MUST(vprintf(format, args));
    va_end(args);
    MUST(putchar('\n'));
    MUST(fflush(stdout));
    funlockfile(stdout);
}

/* Returns when the test sends a line or closes the pipe. */
static inline void wait_for_test(void)
{
    char byte = 0;

    while (MUST(read(STDIN_FILENO, &byte, 1)) == 1 && byte != '\n')
        continue;
}

/* Under Yama, only an ancestor may attach unless the process allows it. Without Yama this fails. */
static inline void allow_attach(void)
{
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
}

/* Lets the test attach before anything more happens. */
static inline void ready(void)
{
    allow_attach();
    say("ready");
    wait_for_test();
}

static inline struct sockaddr_in loopback_address(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
}

static inline int local_port(int fd)
{
    struct sockaddr_in6 address = {0}; /* IPv4 keeps its port in the same place */
    socklen_t length = sizeof address;

    MUST(getsockname(fd, (struct sockaddr *)&address, &length));
    return ntohs(address.sin6_port);
}

/* A TCP listener on a free loopback port. */
static inline int listen_on_loopback(void)
{
    struct sockaddr_in address = loopback_address(0);
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));

    MUST(bind(fd, (struct sockaddr *)&address, sizeof address));
    MUST(listen(fd, SOMAXCONN));
    return fd;
}

static inline int connect_to_loopback(int port)
{
    struct sockaddr_in address = loopback_address(port);
    int fd = MUST(socket(AF_INET, SOCK_STREAM, 0));

    MUST(connect(fd, (struct sockaddr *)&address, sizeof address));
    return fd;
}

struct tcp_pair {
    int client;
    int server;
};

/* Both ends of a new loopback connection. */
static inline struct tcp_pair tcp_pair(void)
{
    int listener = listen_on_loopback();
    struct tcp_pair pair = {.client = connect_to_loopback(local_port(listener))};

    pair.server = MUST(accept(listener, NULL, NULL));
    MUST(close(listener));
    return pair;
}
