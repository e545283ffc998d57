/* Options that cannot work together are refused with the reason, never ignored. */
#pragma once

#include "cli/options.h"

MUST_CHECK bool conflicts_check(const struct options *options, struct error *error);
