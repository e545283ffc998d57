/* The mappings of a process, from /proc/TID/maps. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

#define VDSO_PATH "[vdso]"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    bool executable;
    bool shared;
    const char *path; /* without " (deleted)"; empty if it has none */
};

/* A zeroed one is empty. */
struct maps {
    struct mapping *items; /* by address */
    size_t count;
    struct buffer text;
};

/* Fills empty maps. They stay empty if the thread has gone or may not be examined. */
void maps_read(struct maps *maps, pid_t tid);
void maps_deinit(struct maps *maps);

/* NULL if nothing is mapped there. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

bool mappings_share_file(const struct mapping *left, const struct mapping *right);
