/*
 * Ties a process's outbound exchanges to the inbound requests that they serve. One is linked only
 * when that is sure: its thread, or the whole process, has a single request open. The rest are
 * shared among all the open requests (load.h).
 */
#pragma once

#include "analyze/exchange/conversation.h"

/* An inbound request has been read, or a further piece of it has. */
void upstream_request_read(const struct step *step, struct exchange *request);

/* Has the request count its process's load from here on. */
void upstream_note_load(struct exchange *request);

/* It is being answered or given up, and its linked time is brought up to `now_us`. */
void upstream_request_done(struct workspace *workspace, struct exchange *request, int64_t now_us);

/* An outbound request, or a handshake, has been sent. */
void upstream_begin(const struct step *step, struct exchange *exchange);

/* Its wait is over. `unread_us` of it came after the reply had arrived. It may be called twice. */
void upstream_end(struct exchange *exchange, int64_t now_us, int64_t unread_us);

/* Its reply has begun. This follows upstream_end(). */
void upstream_note_reply(struct exchange *exchange, int64_t now_us);

/* Whether an inbound request for which the outbound exchange may have been sent is unanswered. */
bool upstream_may_hold_a_request(const struct exchange *exchange);

/* The outbound exchange or handshake has failed. */
void upstream_note_failure(struct exchange *exchange);

/* Counts a further wait of that exchange, such as for the rest of its reply. */
void upstream_add_wait(struct exchange *exchange, struct period wait);

/* Counts a wait for a name server, which is seen only when it ends. */
void upstream_add_lookup(struct thread *thread, struct period lookup);

/* Takes an exchange that is about to be freed out of its parent's and its children's sight. */
void upstream_forget(struct exchange *exchange);
