/*
 * What an engine has seen, as plain data. An observation borrows all that it points to for the
 * length of one tracker_observe(). A member that its kind does not name is left zero.
 */
#pragma once

#include "decode/call_details.h"
#include "decode/fd_kind.h"
#include "decode/openssl.h"
#include "decode/socket_facts.h"
#include "proto/decoder.h"

/* Names a socket for as long as it lives. The engine chooses it; 0 is no socket. */
typedef uint64_t socket_key;

/* Names one of the kernel's descriptor tables, likewise. A table exists from its first mention. */
typedef uint64_t table_key;

/* What has been found out about a socket's surroundings, and what has been tried. */
struct socket_search {
    uint32_t namespace;          /* its network namespace; 0 if unknown */
    struct port_range ephemeral; /* of that namespace; zero if unknown */
    enum tristate
        port_has_listener : 8; /* in any process; asked only if its beginning was missed */
    bool sought_listener;
    bool listed; /* a listing of the namespace has shown it */
    uint8_t peer_lookups;
};

/* Tells a process's network namespace, or 0 for all alike. Each has its own names for addresses. */
struct namespace_source {
    uint64_t (*of)(void *context, pid_t pid); /* may be NULL */
    void *context;
};

/* One datagram, or a run of a stream's bytes. */
struct call_message {
    struct endpoint peer; /* zero if a receive did not ask who sent it */
    uint32_t length;      /* as moved */
    struct bytes data;    /* as much of its start as was captured */
};

/* What a thread has gained since the last call that reported it; zero if little or unknown. */
struct thread_times {
    int64_t cpu_us;
    int64_t runq_us;
    int64_t polled_us;
};

struct socket_call {
    const struct actor *who;
    enum call_id id;
    enum call_class class;
    int fd;           /* -1 if it takes none */
    int64_t start_us; /* 0 if it began before the attach */
    int64_t end_us;
    int64_t result; /* a negative errno if it failed */
    struct call_details details;
    struct reading reading;      /* as the call returned; for close, as it began */
    socket_key listener;         /* of an accept, if known */
    enum tristate defers_accept; /* of that listener, if the engine knows better than the tracker */

    struct bytes payload;                /* for -s */
    const struct call_message *messages; /* for a decoder; bytes beyond them are a gap */
    size_t message_count;
    struct stack stack;
    struct thread_times times;
};

/* A call of OpenSSL's. A read or a write is observed twice: as it begins, and as it returns. */
struct tls_call {
    uint64_t session;
    enum openssl_action action;
    bool has_returned;
    uint64_t length;   /* of the plaintext that it moved */
    struct bytes data; /* as much of its start as was captured */
};

enum observation_kind {
    /* `fd` of `table` names `opened`, which may be `socket`. `release` is for what it replaces. */
    OBSERVED_OPEN,
    /* `fd` of `table` is closed. If `socket` is given and `fd` names another by now, that stays. */
    OBSERVED_CLOSE,
    /* `socket` is being sent to another process, and may end only when that has had time. */
    OBSERVED_PASS,
    /* `table` begins as a copy of `parent`. */
    OBSERVED_FORK,
    /* Any descriptor of `table` may have been closed. Those that remain are to be opened again. */
    OBSERVED_EXEC,
    /* And all of them have been: the others end by `release`. */
    OBSERVED_RELISTED,
    /* `table` is gone, by `release`. */
    OBSERVED_EXIT,
    /* Between these two, as during a fork, a socket may turn up in a table not yet observed. */
    OBSERVED_HANDOVER_BEGIN,
    OBSERVED_HANDOVER_END,

    /*
     * `call` has finished on `socket`, which for an accept that succeeded is the new one. `facts`
     * and `search`, if given, are from after the call. A call that failed to make a socket has
     * none.
     */
    OBSERVED_CALL,
    /* Optional, in pairs: a call of `entered` class keeps `socket` alive, as in the kernel. */
    OBSERVED_CALL_ENTER,
    OBSERVED_CALL_LEAVE,
    /* `call` on `socket` has been blocked from `blocked_us` until now. Repeats are ignored. */
    OBSERVED_PENDING,
    /* `blocked` is a record of a thread that waits on `socket`, complete but for the socket's
     * fields. */
    OBSERVED_BLOCKED,
    /* Any of `facts`, `search` and `reading` about `socket`, taken on this `occasion`. */
    OBSERVED_STATE,
    /* `moved` went through the stream `socket` in no observed call. With no data, it is a gap. */
    OBSERVED_BYTES,
    /* `lost` observations were missed, on `socket` or, if that is 0, on any. */
    OBSERVED_LOSS,
    /* A resolver function gave `host`. */
    OBSERVED_HOST,
    /* `who` makes the call `tls`. For SSL_set_fd, `fd` of `table` is the descriptor. */
    OBSERVED_TLS,

    /* Every socket that was open before the attach has now been read once. */
    OBSERVED_ATTACHED,
    /* Nothing but time has passed. Due at tracker_deadline(). */
    OBSERVED_TIME,
    /* The trace is over. */
    OBSERVED_END,
};

/* Why and when descriptors were given up. */
struct release {
    enum connection_end cause;
    int64_t at_us;         /* 0 for the observation's own time */
    int64_t held_until_us; /* if not 0, they may have gone at any time from then until `at_us` */
    bool has_late_calls;   /* a call on the socket may yet be observed */
};

struct opened {
    enum fd_kind kind;
    bool is_new;      /* the socket has just been made */
    bool is_watched;  /* and every option set on it will be observed */
    bool is_unbound;  /* and it has no address until an observed call gives it one */
    bool has_arrived; /* it is no longer being passed */
    bool is_doubtful; /* it was found while the process could be closing it */
};

enum occasion {
    OCCASION_LOOK,    /* beside a call, or before a close */
    OCCASION_SWEEP,   /* trouble is worth a `sample` */
    OCCASION_TROUBLE, /* a segment was just resent, or the connection was reset or timed out */
    /* No calls are observed: any change is worth a `sample`, and the kernel's totals are used. */
    OCCASION_POLL,
    OCCASION_POLL_AND_SWEEP,
};

struct observation {
    enum observation_kind kind;
    int fd;
    int64_t time_us;         /* Unix time */
    const struct actor *who; /* who holds the socket or moved the bytes; a call has its own */
    table_key table;
    socket_key socket;
    uint64_t inode; /* of the socket, to be shown; 0 if unknown */
    const struct socket_facts *facts;
    const struct socket_search *search;

    union {
        struct {
            struct release release;
            struct opened opened;
        };
        struct {
            const struct socket_call *call;
            int64_t blocked_us;
        };
        struct {
            const struct reading *reading;
            enum occasion occasion;
        };
        struct {
            enum direction direction;
            uint64_t length;
            struct bytes data;
        } moved;
        struct {
            const struct ip_address *address;
            const char *name;
        } host;
        const struct event *blocked;
        const struct tls_call *tls;
        table_key parent;
        enum call_class entered;
        int64_t lost;
    };
};
