/* Usage: libc NAME... Looks each name up, for both families. */
#include "support.h"

#include <netdb.h>

int main(int argc, char **argv)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};

    ready();
    for (int i = 1; i < argc; i++) {
        struct addrinfo *found;

        if (getaddrinfo(argv[i], NULL, &hints, &found) == 0)
            freeaddrinfo(found);
    }
    return 0;
}
