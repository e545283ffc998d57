/* --seccomp-bpf: a filter under which only the calls that the trace needs stop the target. */
#pragma once

#include "capture/config.h"

#include <linux/filter.h>

/*
 * Whether the call stops. That is so for the selected ones, and those that their records rest on.
 */
bool filter_stops_at(const struct live_config *config, enum call_id call);

/* The caller frees program->filter. */
MUST_CHECK bool filter_build(const struct live_config *config, struct sock_fprog *program,
                             struct error *error);
