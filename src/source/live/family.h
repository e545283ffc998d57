/*
 * The descendants of a spawned command, for an engine that does not trace them. With -f tcptrace
 * adopts the orphans among them, so that a daemon cannot slip away between two looks.
 */
#pragma once

#include "source/live/session.h"

struct family {
    const struct session *session;
    struct id_list strangers; /* children that tcptrace had before it started the command */
};

/* Call before the command is forked. */
void family_init(struct family *family, const struct session *session);
void family_deinit(struct family *family);

/* Appends the command, if it is still there, and the adopted orphans. */
void family_list_heads(const struct family *family, struct id_list *heads);

/* Whether the command has exited and, with -f, so have all its descendants. */
bool family_has_ended(const struct family *family);
