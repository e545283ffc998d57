/*
 * What the library tells tcptrace. A message is a head, followed by parts that each have a label.
 */
#pragma once

#include "capture/payload.h"
#include "decode/resolver.h"

/* The most that -s takes. */
#define MAX_PAYLOAD 65536
#define MAX_CAPTURED (MAX_PAYLOAD + CAPTURED_MESSAGES * MAX_DECODED_BYTES)
#define MAX_RING_MESSAGE (MAX_CAPTURED + 4096)

enum ring_kind {
    RING_LOADED,  /* a program has started; a HOLD follows for each of its sockets */
    RING_SCANNED, /* and that was the last of them */
    RING_FORKED,  /* `pid` is a child of `other`; both say so */
    RING_EXEC,    /* `pid`, which is `other` or its vfork child, is about to run TEXT */
    RING_EXEC_FAILED,
    RING_SPAWNED, /* `other` has started TEXT as `pid` */
    RING_UNSEEN,  /* the program TEXT cannot be traced; `other` is an enum obstacle */
    RING_LOOKUP,
    RING_EXITING,
    RING_FORKING, /* the thread is about to fork */
    RING_FORK_FAILED,
    RING_TLS,       /* a call of OpenSSL's, with its BYTES; `fd` is SSL_set_fd's */
    RING_NO_SOCKET, /* a CALL that failed to make one */

    /* These are about the socket `inode` and its descriptor `fd`. */
    RING_HOLD,
    RING_DROP,
    RING_PASS, /* it is about to be sent over a Unix socket */
    RING_READING,
    RING_CALL,
    RING_KIND_COUNT,
};

enum ring_flag {
    FLAG_NEW = 1 << 0,     /* HOLD: the socket has just been made */
    FLAG_ARRIVED = 1 << 1, /* HOLD: it is no longer in flight */
    FLAG_UNSEEN = 1 << 2,  /* DROP: it was closed some time ago */
    FLAG_IN_USE = 1 << 3,  /* close: another thread's call on it is still to be sent */
    FLAG_LATE = 1 << 4,    /* CALL: the descriptor was closed while it ran */
    FLAG_BY_CHILD = 1 << 5,
};

struct ring_header {
    int64_t time_us; /* CLOCK_MONOTONIC */
    uint64_t inode;
    uint16_t kind;
    uint16_t flags;
    pid_t pid;
    pid_t tid;
    pid_t other;
    int fd;
    char comm[KERNEL_COMM_LENGTH + 1];
};

enum part_type {
    PART_FACTS, /* struct socket_facts, whole or cut to BRIEF_FACTS */
    PART_READING,
    PART_CALL,
    PART_NAME, /* struct socket_name */
    PART_OPTION,
    PART_MESSAGES, /* struct call_message, of which only the peers and lengths count */
    PART_BYTES,    /* the payload, then those messages */
    PART_TEXT,
    PART_LOOKUP,
    PART_ADDRESSES,
    PART_TLS,
    PART_TYPE_COUNT,
};

#define BRIEF_FACTS offsetof(struct socket_facts, interface)

struct part_label {
    uint32_t type : 8;
    uint32_t length : 24;
};

struct ring_call {
    int64_t duration_us;
    int64_t result;
    int64_t size;
    int64_t bytes;
    uint32_t flags;
    uint32_t payload_length;
    int fd;
    int how;
    uint8_t id;
    uint8_t class;
    uint8_t defers_accept;
};

struct ring_tls {
    uint64_t session;
    uint32_t length;
    uint8_t action;
    uint8_t has_returned;
};

struct ring_lookup {
    int64_t duration_us;
    char function[24];
    char result[24];
    uint8_t failed;
};
