/* Calls whose arguments make no sense. Each scenario ends with one good call, a send of 5 bytes. */
#include "scenarios.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/userfaultfd.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define PAGE 4096

static char *map_pages(size_t count)
{
    char *pages =
        mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        err(EXIT_FAILURE, "mmap");
    return pages;
}

static void end_well(void)
{
    int fd = tcp_pair().client;

    MUST(write(fd, "hello", 5));
    say("{\"lport\": %d}", local_port(fd));
}

/* Says nothing of a call but a digest of all results, which must be that of an untraced run. */
static void digest(uint32_t *sum, long result)
{
    *sum = *sum * 31 + (uint32_t)(result < 0 ? errno : 0);
}

static void call_wildly(int fd, uintptr_t pointer, uintptr_t length, uint32_t *sum)
{
    static const long calls[] = {
        SYS_read,     SYS_write,   SYS_readv,   SYS_writev,   SYS_sendto,
        SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg,
    };
    struct iovec vector = {(void *)pointer, length};
    struct mmsghdr headers[] = {
        {.msg_hdr = {.msg_iov = &vector, .msg_iovlen = 1}},
        {.msg_hdr = {.msg_iov = (void *)pointer, .msg_iovlen = length}},
        {.msg_hdr = {.msg_name = (void *)pointer, .msg_namelen = (socklen_t)length}},
        {.msg_hdr = {.msg_control = (void *)pointer, .msg_controllen = length}},
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++)
        digest(sum, syscall(calls[i], fd, pointer, length, 0, pointer, length));
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        digest(sum, sendmsg(fd, &headers[i].msg_hdr, MSG_NOSIGNAL));
        digest(sum, syscall(SYS_recvmmsg, fd, &headers[i], 1, 0, NULL));
    }
    digest(sum, syscall(SYS_connect, fd, pointer, length));
    digest(sum, syscall(SYS_accept4, fd, pointer, pointer, 0));
    digest(sum, syscall(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, pointer, length));
    digest(sum, syscall(SYS_getsockopt, fd, SOL_SOCKET, SO_ERROR, pointer, pointer));
    digest(sum, syscall(SYS_clone3, pointer, length));
#ifdef SYS_socketcall
    digest(sum, syscall(SYS_socketcall, length, pointer));
    digest(sum, syscall(SYS_socketcall, 16, pointer));
#endif
}

/* Non-blocking, and connected to itself, so that what it sends goes nowhere else. */
static int looped_socket(int type)
{
    struct sockaddr_in address = loopback_address(0);
    int fd = MUST(socket(AF_INET, type, 0));

    MUST(bind(fd, (struct sockaddr *)&address, sizeof address));
    address = loopback_address(local_port(fd));
    MUST(connect(fd, (struct sockaddr *)&address, sizeof address));
    MUST(fcntl(fd, F_SETFL, O_NONBLOCK));
    return fd;
}

static void wild_arguments(int size)
{
    char *pages = map_pages(2);
    const uintptr_t pointers[] = {1, (uintptr_t)pages + PAGE - 1, UINTPTR_MAX - 3};
    const uintptr_t lengths[] = {0, 16, INT_MAX, UINTPTR_MAX};
    const int fds[] = {looped_socket(SOCK_STREAM), looped_socket(SOCK_DGRAM), INT_MAX, INT_MIN};
    uint32_t sum = 0;

    (void)size;
    MUST(mprotect(pages + PAGE, PAGE, PROT_NONE));
    for (size_t f = 0; f < COUNT_OF(fds); f++) {
        for (size_t p = 0; p < COUNT_OF(pointers); p++) {
            for (size_t l = 0; l < COUNT_OF(lengths); l++)
                call_wildly(fds[f], pointers[p], lengths[l], &sum);
        }
    }
    digest(&sum, syscall(-1L));
    digest(&sum, syscall(100000L));
    say("{\"digest\": %u}", sum);
    end_well();
}

/* Whoever touches this page waits for ever. The kernel refuses these calls without touching it. */
static void page_that_never_comes(int size)
{
    char *page = map_pages(1);
    int faults = (int)MUST(syscall(SYS_userfaultfd, 0));
    struct uffdio_register range = {.range = {(uintptr_t)page, PAGE},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    int fd = looped_socket(SOCK_DGRAM);

    (void)size;
    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    MUST(ioctl(faults, UFFDIO_REGISTER, &range));
    (void)syscall(SYS_connect, fd, page, PAGE);
    (void)syscall(SYS_sendto, fd, "x", 1, 0, page, PAGE);
    (void)syscall(SYS_clone3, page, 8);
    end_well();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"wild_arguments", wild_arguments},
        {"page_that_never_comes", page_that_never_comes},
    };

    return RUN_SCENARIO(scenarios, argc, argv);
}
