/*
 * What held back one connection's data: its send buffer, either end's window, Nagle's algorithm or
 * a cork. The evidence is in the calls, and leaves as symptom records.
 */
#pragma once

#include "analyze/exchange/conversation.h"

/* Takes any send, failed ones too, once the conversation has counted it. */
void transfer_add_send(const struct step *step, struct conversation *conversation);

/*
 * Takes any receive, before the conversation has counted it. Returns how long the tail of the last
 * send stayed in the socket, if this is the first to bring bytes after it.
 */
int64_t transfer_add_receive(const struct step *step, struct conversation *conversation);

enum fullness {
    FULL_NOT,
    FULL_PERHAPS, /* a backlog, after a vector of unknown size or a file that may have ended */
    FULL_SURELY,
};

/* Whether a send left its socket without room. */
enum fullness transfer_fullness(const struct event *send);

/* A server's send has more of a decoded reply, so the send before it was not that reply's last. */
void transfer_continue_reply(const struct exchange *exchange);

/* A server has read a request, or a further piece of it. */
void transfer_note_request(struct exchange *exchange, int64_t now_us);

/* Whether a server's socket had no room for most of the period since it read the request. */
bool transfer_was_full(const struct exchange *exchange, struct period period);

/* Takes a record that has the kernel's totals. */
void transfer_add_totals(const struct step *step, struct conversation *conversation);

/* Takes an answered exchange that is about to be written. */
void transfer_end_exchange(struct workspace *workspace, const struct exchange *exchange);

/* Writes what is left, and frees the state. */
void transfer_finish(struct workspace *workspace, struct conversation *conversation);
