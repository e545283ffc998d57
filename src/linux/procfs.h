/* What /proc says about a thread. Functions that return an int give 0 or a negative errno. */
#pragma once

#include "base/actor.h"
#include "decode/fd_kind.h"

#include <stdbool.h>
#include <sys/types.h>

/* Bit n - 1 stands for signal n. */
typedef uint64_t signal_bits;
#define SIGNAL_BIT(signal) ((signal_bits)1 << ((signal)-1))

struct proc_status {
    char state; /* R, S, T, Z and so on */
    pid_t tgid;
    pid_t ppid;
    pid_t tracer;
    int threads;
    uid_t uid;
    uid_t effective_uid;
    bool is_kernel_thread;
    int seccomp_filters; /* before Linux 5.9, 1 stands for any number */
    signal_bits pending; /* for the thread or its process */
    signal_bits blocked;
    signal_bits ignored;
    signal_bits caught;
};

struct id_list {
    int *ids;
    size_t count;
    size_t capacity;
};

void id_list_add(struct id_list *list, int id);
bool id_list_has(const struct id_list *list, int id);
void id_list_deinit(struct id_list *list);

enum proc_mount {
    PROC_UNMOUNTED,
    PROC_FOREIGN, /* another PID namespace's, where ids mean other processes */
    PROC_OWN,
};

enum proc_mount proc_mount(void);

/*
 * A procfs of tcptrace's own PID namespace, for openat() and its kin; negative if none can be had.
 * First call it before any thread starts.
 */
int proc_folder(void);

/* Opens /proc/TID/NAME, close-on-exec. Returns the descriptor or a negative errno. */
int proc_open(pid_t tid, const char *name, int flags);

/* Appends the whole of /proc/TID/NAME. */
int proc_read(pid_t tid, const char *name, struct buffer *contents);

int proc_read_status(pid_t tid, struct proc_status *status);

struct proc_stat {
    char state;
    pid_t ppid;
    bool is_fork; /* it has run no program since it was made */
};

/* These two allocate nothing. The second gives a bound: no descriptor of tcptrace's is above it. */
int proc_read_stat(pid_t tid, struct proc_stat *stat);
int proc_highest_own_fd(void);

/* The thread's name, as text_from_bytes() gives it. `comm` is unchanged on failure. */
int proc_read_comm(pid_t tid, char comm[COMM_ROOM]);

/* Appends the numbered entries of a folder such as "task" or "fd". */
int proc_list(pid_t tid, const char *folder, struct id_list *list);

/* Appends every process of the pid namespace. */
void proc_list_processes(struct id_list *pids);

/* Appends the children of all the process's threads. */
void proc_list_children(pid_t pid, struct id_list *children);

/* The inode of the thread's network namespace, or 0. */
uint32_t proc_network_namespace(pid_t tid);

/* The numbers in a file such as sys/net/ipv4/ip_local_port_range. False if it has fewer. */
bool proc_read_numbers(const char *path, long *numbers, size_t count);

struct fd_identity {
    enum fd_kind kind;
    uint64_t inode; /* of a socket */
};

/* Never touches the file itself, so a hung file system cannot stall it. */
struct fd_identity proc_identify_fd(pid_t tid, int fd);

/*
 * The kernel's name for a socket's protocol, such as TCPv6 or UNIX-STREAM. /proc must be mounted.
 */
int proc_socket_protocol(pid_t tid, int fd, char *name, size_t room);
