/*
 * Turns calls into `exchange` and `symptom` records. Those hold all that the findings need of the
 * calls, so a trace saved with -e exchange gives the same budget and findings as a whole one.
 *
 * An exchange is one request and its reply, on TCP or a Unix stream socket, in either role. It is
 * written when it is known to be over, which can be up to two seconds after the `ts_us` that it is
 * given; a request's upstream exchanges come before it. The parts of its time add up to `dur_us`.
 *
 *   builder.c        runs, and where each record goes
 *   conversations.c  the table of stream sockets
 *   storage.c        the memory of exchanges; location.c, what sockets have in common
 *   socket_events.c  what each record means for its socket
 *   turns.c          requests and replies, from the direction of the bytes
 *   overlap.c        when there are no turns to go by
 *   requests.c       requests and replies, from what --requests decoded
 *   decoded.c        holds those, and traceparent.c links them
 *   closing.c        how an exchange ends; older.c, those from before the trace
 *   client.c         a client's parts; server.c, a server's; unread.c, stalls
 *   long_poll.c      requests that a server holds on purpose
 *   upstream.c       which request an outbound exchange serves; load.c and lease.c, pools
 *   dns_waits.c      the time that lookups take from a request
 *   transfer.c       buffers and windows; call_symptoms.c, limits and spinning
 *
 * It reads no clock and no file, and its memory is bounded.
 */
#pragma once

#include "event/filter.h"

struct builder;

/*
 * `filter` is what the sinks are shown, and must outlive the builder. Where it has exchanges in
 * place of calls, they carry the RTT samples that those would have.
 */
struct builder *builder_create(struct event_sink out, const struct filter *filter);
void builder_destroy(struct builder *builder);

/*
 * Takes every event of the sockets that pass the filter, ticks too, before the sinks do. `start`
 * must name only earlier filters. A run that has its own exchange records is left alone.
 *
 * Given a call, returns what tracing has taken from a thread for each call so far in its run; given
 * a `stop`, in all. Otherwise, or if that is unknown, returns 0.
 */
int64_t builder_add(struct builder *builder, const struct event *event);

/* Whether the mere passing of time would complete an exchange. */
bool builder_awaits_quiet(const struct builder *builder);

/*
 * Gives `out` a record, with the outcome `open`, for each connection whose request has had no reply
 * for a second. It changes nothing, and looks at every open connection.
 */
void builder_preview(const struct builder *builder, int64_t now_us, struct event_sink out);

/* Ends the runs that had no `stop`. */
void builder_finish(struct builder *builder);
