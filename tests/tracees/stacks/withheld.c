/* Sends one byte with its stack pointer in a page that would block any reader for ever. */
#include "support.h"

#include <linux/userfaultfd.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define STACK_BYTES 16384

static long write_on_stack(int fd, uintptr_t stack)
{
    long result = SYS_write;

    __asm__ volatile("xchg %%rsp, %%rbx; syscall; xchg %%rsp, %%rbx"
                     : "+a"(result)
                     : "D"((long)fd), "S"("x"), "d"(1L), "b"(stack)
                     : "rcx", "r11", "memory");
    return result;
}

int main(void)
{
    void *pages = mmap(NULL, STACK_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int faults = (int)MUST(syscall(SYS_userfaultfd, 0));
    struct uffdio_register range = {.range = {(uintptr_t)pages, STACK_BYTES},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};

    MUST(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}));
    MUST(ioctl(faults, UFFDIO_REGISTER, &range));
    return write_on_stack(tcp_pair().client, (uintptr_t)pages) != 1;
}
