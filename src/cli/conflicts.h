/* Options that cannot work together are refused with the reason, never ignored. */
#pragma once

#include "cli/option_values.h"

MUST_CHECK bool conflicts_check(const struct options *options, struct error *error);

/* Refuses what needs more than the bare values in the RTT log of this name. */
MUST_CHECK bool conflicts_check_rtt_log(const struct options *options, const char *name,
                                        struct error *error);

/* Whether the engine at this place in the table can do all that the options ask. */
bool conflicts_allow_engine(const struct options *options, size_t engine, struct error *reason);
