/* A library that sends one byte. */
#include <sys/socket.h>

#ifndef SENDER
#define SENDER first_sender
#define FRAME_BYTES 16
#endif

void plugin_run(int fd);

__attribute__((noinline, used)) static void SENDER(int fd)
{
    char bytes[FRAME_BYTES];

    bytes[0] = 'x';
    send(fd, bytes, 1, 0);
}

void plugin_run(int fd)
{
    SENDER(fd);
}
