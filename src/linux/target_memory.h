/* Reading another process's memory. */
#pragma once

#include "decode/raw_call.h"

#include <sys/types.h>

/* This waits for a page as the process itself would, which under userfaultfd can be for ever. */
struct memory target_memory(pid_t tid);

/* Keeps one process's /proc/PID/mem open. Any number of processes may take turns at it. */
struct memory_file {
    pid_t pid; /* 0 if unused */
    pid_t tid;
    bool is_open;
    int fd;
};

/* A read of a withheld page fails instead. Valid until `file` is given to another process. */
struct memory memory_file_use(struct memory_file *file, pid_t pid, pid_t tid);

/* The process has ended or run a new program. */
void memory_file_forget(struct memory_file *file, pid_t pid);
