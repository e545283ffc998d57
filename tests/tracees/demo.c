/*
 * What "./bootstrap run" traces: a web server that is slow to answer, and a client that asks it for
 * a few pages. They are two processes, and talk over loopback.
 */
#include "support.h"

#include <string.h>
#include <sys/wait.h>

#define REQUESTS 3
#define SERVER_WORK_US 30000

static const char request[] = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
static const char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n";

static void serve(int listener)
{
    char buffer[sizeof request];

    MUST(prctl(PR_SET_NAME, "server"));
    int fd = MUST(accept(listener, NULL, NULL));
    while (MUST(recv(fd, buffer, strlen(request), MSG_WAITALL)) > 0) {
        usleep(SERVER_WORK_US);
        MUST(send(fd, response, strlen(response), 0));
    }
    MUST(close(fd));
}

static void fetch_pages(int port)
{
    char buffer[sizeof response];

    MUST(prctl(PR_SET_NAME, "client"));
    int fd = connect_to_loopback(port);
    for (int i = 0; i < REQUESTS; i++) {
        MUST(send(fd, request, strlen(request), 0));
        MUST(recv(fd, buffer, strlen(response), MSG_WAITALL));
    }
    MUST(close(fd));
}

int main(void)
{
    int listener = listen_on_loopback();
    int status;

    if (MUST(fork()) == 0) {
        serve(listener);
        return EXIT_SUCCESS;
    }
    fetch_pages(local_port(listener));
    MUST(wait(&status));
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
