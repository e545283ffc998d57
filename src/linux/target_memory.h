/* Reading another process's memory. */
#pragma once

#include "decode/raw_call.h"

#include <sys/types.h>

struct memory target_memory(pid_t tid);
