/*
 * Looks up a name in /etc/hosts in every way, then two that fail before any query is sent, and
 * connects to the address that it got.
 */
#include "support.h"

#include <netdb.h>
#include <resolv.h>

int main(void)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list = NULL;
    struct hostent host;
    struct hostent *found = NULL;
    unsigned char answer[512];
    char room[4096];
    int reason = 0;

    ready();
    if (getaddrinfo("localhost", NULL, &hints, &list) != 0 || !gethostbyname("localhost") ||
        gethostbyname2_r("localhost", AF_INET, &host, room, sizeof room, &found, &reason) != 0)
        errx(EXIT_FAILURE, "localhost is unknown");
    freeaddrinfo(list);

    hints.ai_flags = AI_NUMERICHOST;
    if (getaddrinfo("not-a-number", NULL, &hints, &list) == 0 ||
        res_query("empty..label", C_IN, T_A, answer, sizeof answer) >= 0)
        errx(EXIT_FAILURE, "a bad name was found");
    tcp_pair();
    return EXIT_SUCCESS;
}
