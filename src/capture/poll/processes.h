/* The processes that are sampled, and the sockets that /proc says they hold. */
#pragma once

#include "base/hash.h"
#include "capture/targets/set.h"
#include "track/tracker.h"

struct polled_process {
    struct actor who; /* with no thread */
    pid_t thread;     /* one that is alive, to ask /proc about */
    uint32_t namespace;
    size_t descriptors; /* at the last scan */
    bool scanned;
    UT_hash_handle hh;
};

struct polled_processes {
    struct tracker *tracker; /* in which a process's table has its pid for a key */
    struct target_set *targets;
    struct polled_process *by_pid;
};

/* Does nothing if it is there already. */
void polled_add(struct polled_processes *processes, pid_t pid);
void polled_deinit(struct polled_processes *processes);

/* Takes up the changes of targets, drops the processes that have exited, and may add children. */
void polled_refresh(struct polled_processes *processes, bool follow_forks, int64_t now_us);

enum scan_depth {
    SCAN_CHEAP,    /* only the processes that are new, or have few descriptors */
    SCAN_UNLISTED, /* also, in the others, all but the sockets that sock_diag has just listed */
    SCAN_ALL,
};

void polled_scan(struct polled_processes *processes, enum scan_depth depth, int64_t now_us);
