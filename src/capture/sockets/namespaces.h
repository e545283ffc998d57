/* sock_diag channels to the targets' network namespaces, opened on demand. */
#pragma once

#include "decode/socket_facts.h"

#include <stdint.h>
#include <sys/types.h>

#define CACHED_NAMESPACES 16

struct namespaces {
    uint32_t own;
    struct namespace_channel {
        uint64_t namespace; /* 0 if the place is free */
        int channel;        /* or a negative errno that will not pass */
        struct port_range ephemeral;
    } cached[CACHED_NAMESPACES];
    size_t next_victim;
};

void namespaces_init(struct namespaces *namespaces);
void namespaces_deinit(struct namespaces *namespaces);

/* A channel to `namespace`, which `tid` should be in, or a negative errno. Do not close it. */
int namespaces_channel(struct namespaces *namespaces, uint64_t namespace, pid_t tid);

/* The ephemeral ports of a namespace whose channel has just been asked for; zero if unknown. */
struct port_range namespaces_ephemeral(const struct namespaces *namespaces, uint64_t namespace);

/* Closes the channels to other namespaces, as each keeps its namespace alive. */
void namespaces_let_go(struct namespaces *namespaces);
