/*
 * What many conversations have in common, kept once for them all. A zeroed struct locations is
 * ready.
 */
#pragma once

#include "base/address.h"

/* Each text may be NULL. */
struct location {
    const char *name; /* the peer's host, or the path */
    const char *cgroup;
    const char *container;
    uint32_t netns;
    struct ip_address local_address;
};

struct shared_location;

struct locations {
    struct shared_location *by_content;
    const struct location *latest; /* is kept for the next connection, even if nothing uses it */
};

/* Every location that was taken must have been released. */
void locations_deinit(struct locations *locations);

/* A shared copy, with its texts as keep_text() would leave them. It lasts until it is released. */
const struct location *locations_take(struct locations *locations, const struct location *wanted);

/* `location` may be NULL. */
void locations_release(struct locations *locations, const struct location *location);
