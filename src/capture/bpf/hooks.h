/*
 * The programs of kernel/, loaded and attached. Nothing is pinned: they exist only through
 * tcptrace's descriptors, and go when it does, however it ends.
 */
#pragma once

#include "base/buffer.h"
#include "capture/bpf/shared.h"
#include "capture/bpf/uprobes.h"
#include "capture/config.h"

struct hooks;

/* They capture nothing until a process is marked. The error gives the reason alone. */
struct hooks *hooks_load(const struct live_config *config, struct error *error);
void hooks_destroy(struct hooks *hooks);

/* Stops capturing. What is in the ring can still be read. */
void hooks_detach(struct hooks *hooks);

void hooks_mark(struct hooks *hooks, pid_t pid, enum process_mark mark);

/* Starts the messages from any context about a socket that no target has used yet. */
void hooks_follow_socket(struct hooks *hooks, uint64_t inode);

/* Stops them, until a target next uses it. */
void hooks_forget_socket(struct hooks *hooks, uint64_t inode);

/* Whether the trace began on the socket hooks (kernel/socket_hooks.h), with none on syscalls. */
bool hooks_began_on_sockets(const struct hooks *hooks);

/* Has the syscall hooks take over from those, thread by thread. False if the kernel refuses. */
bool hooks_add_syscalls(struct hooks *hooks);

bool hooks_see_io_uring(const struct hooks *hooks);

/* Loaded only for --tls. */
struct uprobe_programs hooks_uprobe_programs(const struct hooks *hooks);

/* How many messages have been lost, in all. */
int64_t hooks_lost(const struct hooks *hooks);

/* Does nothing if the programs have met the thread already. */
void hooks_add_thread(struct hooks *hooks, pid_t tid, const struct thread_entry *thread);
void hooks_forget_threads(struct hooks *hooks, pid_t pid);
bool hooks_find_thread(const struct hooks *hooks, pid_t tid, struct thread_entry *thread);

/* Takes one message, which lasts only for the call. Returns false to end the reading after it. */
typedef bool message_taker(void *context, const struct message *message);

/* Returns true if it has emptied the ring. */
bool hooks_read(struct hooks *hooks, message_taker *take, void *context);

/* Readable while the ring has messages, but poll() is woken only after hooks_want_wakeup(). */
int hooks_ring_fd(const struct hooks *hooks);
void hooks_want_wakeup(struct hooks *hooks, bool wanted);

typedef void entry_visitor(void *context, const void *key, const void *value);

/*
 * These visit a copy of each entry of the maps `threads` and `sockets`, which shared.h describes.
 */
void hooks_each_thread(const struct hooks *hooks, entry_visitor *visit, void *context);
void hooks_each_socket(const struct hooks *hooks, entry_visitor *visit, void *context);
