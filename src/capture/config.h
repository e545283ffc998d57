/*
 * What to trace, and how. The command line fills this in, having refused what cannot be combined.
 */
#pragma once

#include "capture/sockets/query.h"
#include "event/filter.h"
#include "proto/decoder.h"

#include <sys/types.h>

/* What an engine can do. No code but an engine's own asks which engine runs: it asks for these. */
enum ability {
    ABILITY_ATTACH = 1 << 0,    /* to processes that are already running */
    ABILITY_CALLS = 1 << 1,     /* sees each call, with its bytes */
    ABILITY_POLL = 1 << 2,      /* samples sockets every --poll-interval */
    ABILITY_STACKS = 1 << 3,    /* -k */
    ABILITY_FUNCTIONS = 1 << 4, /* --func and --flow */
    ABILITY_SECCOMP = 1 << 5,   /* --seccomp-bpf */
    ABILITY_QUERY = 1 << 6,     /* reads TCP state from outside the target, as --query says */
    ABILITY_BORROW = 1 << 7,    /* and can do that through pidfd_getfd */
    ABILITY_RESOLVER = 1 << 8,  /* --resolver */
    ABILITY_ALL = 1 << 9,       /* --all: it harms no process, however many there are */

    /* What it needs in return. */
    NEEDS_PTRACE = 1 << 16,     /* it is the targets' tracer, and takes their SIGCHLDs */
    NEEDS_PROC_MOUNT = 1 << 17, /* the targets themselves read /proc */
    NEEDS_PRIVILEGE = 1 << 18,  /* and a recent kernel; its create() fails with the reason alone */
};

/* Ways to name targets beside their ids. A process is one if any of them names it. */
struct selectors {
    struct text_list comms; /* globs */
    struct text_list cgroups;
    struct text_list containers;
    struct text_list listeners; /* ports, in decimal */
    bool all;
};

/* Whether they name processes that may come later, so that the trace outlives its targets. */
static inline bool selectors_wait(const struct selectors *selectors)
{
    return selectors->all ||
           selectors->comms.count + selectors->cgroups.count + selectors->containers.count > 0;
}

static inline bool selectors_are_given(const struct selectors *selectors)
{
    return selectors_wait(selectors) || selectors->listeners.count > 0;
}

struct live_config {
    size_t engine;            /* its place in the table of engines */
    bool engine_is_automatic; /* say which runs, and take `fallback` if `engine` is not available */
    struct error engine_conflict; /* why the options rule out a cheaper one; may be empty */
    bool has_fallback;
    size_t fallback; /* otherwise it is only suggested */
    const pid_t *pids;
    size_t pid_count;
    struct selectors selectors;
    bool wants_places; /* label records with cgroup, container and netns, even if all are alike */
    char *const *command; /* ends with NULL; NULL when attaching */
    bool follow_forks;
    bool seccomp;

    struct selection selection;
    const struct filter *filter; /* if given, an engine may leave out what it will not show */
    enum query_method query;
    bool verbose;
    bool shows_progress; /* stretches of the run are judged, so totals are needed before the end */
    bool needs_only_report; /* of running processes: no call is shown, named by -e or decoded */
    size_t string_limit;
    uint16_t dns_port; /* decoded beside port 53; 0 for none */
    bool requests;
    bool tls; /* with `requests` */

    bool stacks;
    struct text_list functions; /* each [OBJECT:]GLOB */
    bool flow;
    bool resolver;

    int64_t duration_us;      /* 0: until the target ends */
    int64_t tick_us;          /* send a tick at each multiple of this after the start; 0: none */
    int64_t poll_interval_us; /* for the poll engine */
};

static inline bool config_has_probes(const struct live_config *config)
{
    return config->functions.count > 0 || config->resolver || config->tls;
}

/* Whether targets that are traced with ptrace would die if their tracer vanished. */
static inline bool config_binds_targets(const struct live_config *config)
{
    return config_has_probes(config) || config->seccomp;
}

static inline struct decoder_config config_decoders(const struct live_config *config)
{
    return (struct decoder_config){config->dns_port, config->requests};
}
