/* Where in the program a call was made. */
#pragma once

#include "base/buffer.h"
#include "event/values.h"

/*
 * Appends the innermost frame outside the C library, and its caller: "send_all (net.c:12) < main
 * (main.c:40)". The stack has at least one frame. The text is not escaped.
 */
void call_site_format(struct buffer *out, const struct stack *stack, const char *call);
