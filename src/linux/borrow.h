/*
 * Borrowing another process's descriptors with pidfd_getfd. A borrowed descriptor keeps the socket
 * open, so it must be closed before the target runs on. It is not always the one asked for: without
 * thread pidfds it comes from the leader's table. Check its inode.
 */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* A descriptor as one thread sees it. */
struct fd_ref {
    pid_t pid;
    pid_t tid;
    int fd;
};

/* Few enough to leave room under a limit of 1,024 descriptors, however many threads there are. */
#define PIDFD_SLOTS 127

struct pidfd_cache {
    struct pidfd_slot {
        pid_t tid; /* 0 if the slot is empty */
        int pidfd; /* or a negative errno */
    } slots[PIDFD_SLOTS];
    struct buffer own_cgroups;
};

void pidfd_cache_init(struct pidfd_cache *cache);
void pidfd_cache_deinit(struct pidfd_cache *cache);

/*
 * Returns the borrowed descriptor or a negative errno. That is -EXDEV if borrowing would move the
 * socket into tcptrace's net_cls or net_prio cgroup.
 */
int pidfd_borrow(struct pidfd_cache *cache, const struct fd_ref *ref);

/* Call when a thread ends, as its id can be used again. */
void pidfd_forget(struct pidfd_cache *cache, pid_t tid);

/* 0 if this kernel and seccomp profile allow pidfd_getfd at all, else a negative errno. */
int pidfd_getfd_check(void);

enum sharing {
    SHARING_UNKNOWN, /* kcmp is not allowed */
    SHARING_SHARED,
    SHARING_SEPARATE,
};

enum sharing fd_table_sharing(pid_t first, pid_t second);
enum sharing memory_sharing(pid_t first, pid_t second);
