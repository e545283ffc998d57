/* What /proc says about a thread that is asleep, without disturbing it. */
#pragma once

#include "arch/syscall.h"
#include "linux/procfs.h"

/* False if it is in no syscall, is running or stopped, or may not be attached to. */
bool sleeping_read_call(pid_t tid, struct native_call *native, struct position *position);

/*
 * The call that a restart_syscall resumes, going by where in the kernel it sleeps; NULL if unknown.
 */
const char *sleeping_resumed_call(pid_t tid);

/* Appends the descriptors that a poll, select or epoll wait is on, up to `limit` of them. */
void sleeping_list_polled(pid_t tid, enum wait_style style, const struct raw_call *call,
                          const struct memory *memory, size_t limit, struct id_list *fds);

/* What the descriptor's link says, such as pipe:[12] or a path, as text. Empty if it is closed. */
void sleeping_describe_fd(pid_t tid, int fd, char *text, size_t room);
