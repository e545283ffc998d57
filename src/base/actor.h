/* The thread that did something. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

#define KERNEL_COMM_LENGTH 15
#define COMM_ROOM TEXT_ROOM(KERNEL_COMM_LENGTH)

struct actor {
    pid_t pid;
    pid_t tid;            /* 0 if no one thread did it */
    char comm[COMM_ROOM]; /* as from text_from_bytes(); empty if unknown */
};
