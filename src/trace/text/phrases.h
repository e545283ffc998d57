/*
 * Remembers how recent threads and sockets were spelled, as in `7/8<redis> ` and
 * `TCP:[10.0.0.1:80->10.0.0.2:9]`. A phrase is kept with all that it was made from, so it cannot go
 * stale. Each has one slot, which it takes from whatever was there.
 *
 * Text is copied in and out in pieces of a fixed size, so PHRASE_ROOM bytes from its start must be
 * in bounds.
 */
#pragma once

#include "event/event.h"

#define PHRASE_ROOM 112

struct phrases *phrases_create(void);
void phrases_destroy(struct phrases *phrases);

/* The text up to `end` must have been made from the event's pid, tid and comm, and nothing else. */
void phrases_keep_thread(struct phrases *phrases, const struct event *event, const char *text,
                         const char *end);

/* Likewise, from its protocol, two addresses and two ports. */
void phrases_keep_socket(struct phrases *phrases, const struct event *event, const char *text,
                         const char *end);

/* These write the phrase at `at` and return its end; or NULL, with anything left in the room. */
char *phrases_recall_thread(const struct phrases *phrases, const struct event *event, char *at);
char *phrases_recall_socket(const struct phrases *phrases, const struct event *event, char *at);
