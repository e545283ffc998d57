#include "source/preload/library/wrapper.h"

#include "source/preload/raw_syscall.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/socket.h>

static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

void *find_hidden_function(const char *symbol)
{
    int saved_errno = errno;
    void *function = dlsym(RTLD_NEXT, symbol);

    if (!function)
        (void)dlerror(); /* or the program would take the message for its own */
    errno = saved_errno;
    return function ? function : (void *)not_implemented;
}

/* The linker sends the getsockopt() of the code shared with tcptrace here, not to its wrapper. */
int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *length);

int __wrap_getsockopt(int fd, int level, int name, void *value, socklen_t *length)
{
    return raw_syscall5(SYS_getsockopt, fd, level, name, (long)value, (long)length) < 0 ? -1 : 0;
}
