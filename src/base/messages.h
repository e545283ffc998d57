/*
 * What tcptrace says to its user, apart from the trace.
 *
 * A function whose failure the user must hear of returns false (or NULL) and fills a `struct error`
 * with one line: what failed, why, and what to do. Only cli prints it. Thin wrappers of system
 * calls return a negative errno instead.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

#define MESSAGE_MAX 512

enum exit_status {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

struct error {
    enum exit_status status;
    char message[MESSAGE_MAX]; /* no prefix, no newline; may hold text that needs escaping */
};

/* Both return false, so that `return fail(error, ...)` ends a function. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool fail_with(struct error *error, enum exit_status status, const char *format, ...)
    PRINTF_LIKE(3);

/* Takes notices. `say` is safe on any thread and never blocks, as a target may be stopped. */
struct notifier {
    void (*say)(void *context, const char *message);
    void *context;
};

void notify(const struct notifier *notifier, const char *format, ...) PRINTF_LIKE(2);
