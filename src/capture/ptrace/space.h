/* Address spaces: fork copies one, vfork shares it, and exec replaces it. */
#pragma once

#include "capture/ptrace/tracer.h"

/*
 * Gives the task's process, which is new to tcptrace, the space that it has from `parent` (a pid).
 */
void space_inherit(struct tracer *tracer, struct task *task, int parent);

/* The task has run a new program. */
void space_renew(struct tracer *tracer, struct task *task);

void space_leave(struct space *space);

/* Whether the call, if it succeeds, can bring in a file's code. */
bool call_maps_code(const struct raw_call *call);
