/* uthash and utlist, set up to fail as all other allocation does. Include this, not them. */
#pragma once

#include "base/alloc.h"

#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>
