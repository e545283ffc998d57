/* Preloaded, this cuts TCP_INFO to the length in $TCP_INFO_LENGTH, and spoils all beyond it. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
    const char *limit = getenv("TCP_INFO_LENGTH");

    if (limit && level == SOL_TCP && name == TCP_INFO) {
        socklen_t most = (socklen_t)strtoul(limit, NULL, 10);
        memset(value, 0x55, *length);
        *length = *length < most ? *length : most;
    }
    return (int)syscall(SYS_getsockopt, fd, level, name, value, length);
}
