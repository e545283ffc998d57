#include "analyze/exchange/transfer.h"

#include "analyze/exchange/records.h"
#include "analyze/exchange/storage.h"

#include <errno.h>

#define WRITE_EVERY_US US_PER_SECOND

/* The smallest buffer holds about this much, so a smaller send that was slow was descheduled. */
#define BUFFER_FILLING_BYTES 1024
#define BUFFER_FILLING_SEGMENTS 3

/* What the first round trip carries: ten segments, and a little slack. */
#define INITIAL_WINDOW_BYTES 16384

_Static_assert(BUFFER_BLOCKED_US <= MIN(SLOW_US, HOLDS_LONG_US), "went_at_once() needs the least");

struct counted {
    int64_t count;
    int64_t total_us;
};

/* The time that a socket has had no room, up to its latest send. */
struct room {
    int64_t perhaps_full_us; /* includes the next */
    int64_t surely_full_us;
    int64_t sent_us;
    enum fullness fullness; /* since then */
};

struct transfer {
    int64_t written_us; /* when the counts below were last written */
    struct counted blocked;
    struct counted cramped; /* blocked, though both windows had room for all that was queued */
    struct counted backlogs;
    struct counted narrow;
    int64_t full_since_us; /* a send found no room, and returned; else 0 */
    bool was_cramped;
    struct room room;

    /*
     * The congestion window, as this end's present turn began, and as either end's sending shows.
     */
    int64_t window_bytes;
    int64_t first_flight_bytes;
    bool had_large_turn;

    /* Receiving. */
    int64_t download_bytes;
    int64_t download_us;
    int64_t drains; /* receives that emptied the socket */
};

static struct transfer *transfer_of(struct conversation *conversation, int64_t now_us)
{
    if (!conversation->extras->transfer) {
        edit_conversation_extras(conversation)->transfer =
            xcalloc(1, sizeof(*conversation->extras->transfer));
        conversation->extras->transfer->written_us = now_us;
    }
    return conversation->extras->transfer;
}

static void write_counted(struct workspace *workspace, const struct conversation *conversation,
                          enum symptom_kind kind, struct counted *counted)
{
    if (counted->count == 0)
        return;

    struct event event = symptom_on(conversation, kind,
                                    period_ending(conversation->run->latest_us, counted->total_us));
    event.count = counted->count;
    event_emit(&workspace->out, &event);
    *counted = (struct counted){0};
}

static void write_counts(struct workspace *workspace, struct conversation *conversation)
{
    struct transfer *transfer = conversation->extras->transfer;

    write_counted(workspace, conversation, SYMPTOM_BLOCKED_SEND, &transfer->blocked);
    write_counted(workspace, conversation, SYMPTOM_CRAMPED_SEND, &transfer->cramped);
    write_counted(workspace, conversation, SYMPTOM_BACKLOG, &transfer->backlogs);
    write_counted(workspace, conversation, SYMPTOM_NARROW_WINDOW, &transfer->narrow);
    transfer->written_us = conversation->run->latest_us;
}

/* Whether all that is queued could be in flight, so that only the buffer keeps more from going. */
static bool is_cramped(const struct event *call)
{
    const struct tcp_values *tcp = &call->tcp;
    int64_t queued = amount(amount_times(tcp->unacked, tcp->mss) + amount(tcp->notsent));

    if (tcp->unacked < (call->bytes >= BULK_BYTES ? 1 : BUFFER_FILLING_SEGMENTS) ||
        tcp->unacked >= tcp->cwnd)
        return false;
    return tcp->notsent == 0 ||
           (queued < amount_times(tcp->cwnd, tcp->mss) && queued * 2 < tcp->snd_wnd);
}

static void add_blocked(struct transfer *transfer, int64_t blocked_us, bool cramped)
{
    transfer->blocked.count++;
    amount_add(&transfer->blocked.total_us, blocked_us);
    if (cramped) {
        transfer->cramped.count++;
        amount_add(&transfer->cramped.total_us, blocked_us);
    }
}

/* The round trips, after the first, that a window which doubles each time needs for these bytes. */
static int64_t extra_round_trips(int64_t bytes, int64_t window_bytes)
{
    int64_t count = 0;

    for (; bytes > window_bytes; window_bytes *= 2, count++)
        bytes -= window_bytes;
    return count;
}

/* Autotuning keeps the buffer in step with a window that doubles, so that is the limit then. */
static void add_blocked_send(const struct step *step, struct conversation *conversation,
                             int64_t blocked_us)
{
    const struct event *call = step->event;
    struct transfer *transfer = transfer_of(conversation, step->now_us);
    int64_t window_bytes = (int64_t)step->cwnd_before * SEGMENT_BYTES;
    bool was_doubling = window_bytes > 0 && call->tcp.cwnd >= step->cwnd_before * INT64_C(3) / 2 &&
                        blocked_us <= (extra_round_trips(amount(call->bytes), window_bytes) + 2) *
                                          conversation->rtt_us;

    if (was_doubling && transfer->window_bytes == 0 && call->bytes > window_bytes)
        transfer->window_bytes = window_bytes;
    add_blocked(transfer, blocked_us, !was_doubling && is_cramped(call));
}

/* How long a send may have waited for room. */
static int64_t time_blocked_us(const struct event *send)
{
    return send->bytes >= BUFFER_FILLING_BYTES ? amount(send->dur_us) - amount(send->runq_us) : 0;
}

static void look_for_blocking(const struct step *step, struct conversation *conversation)
{
    const struct event *call = step->event;
    int64_t rtt_us = conversation->min_rtt_us;
    bool is_full = transfer_fullness(call) == FULL_SURELY;
    int64_t blocked_us = time_blocked_us(call);
    struct transfer *transfer = conversation->extras->transfer;

    /* A buffer is emptied by ACKs, so a wait for room is of the order of a round trip. */
    if (rtt_us < BUFFER_BLOCKED_US)
        return;
    if (transfer && transfer->full_since_us != 0 && call->error != EAGAIN) {
        add_blocked(transfer, MIN(step->began_us - transfer->full_since_us, 2 * rtt_us),
                    transfer->was_cramped);
        transfer->full_since_us = 0;
    }
    if (blocked_us >= MAX(rtt_us / 2, BUFFER_BLOCKED_US))
        add_blocked_send(step, conversation, blocked_us);
    if (is_full && transfer_of(conversation, step->now_us)->full_since_us == 0) {
        conversation->extras->transfer->full_since_us = step->now_us;
        conversation->extras->transfer->was_cramped = is_cramped(call);
    }
}

/* Less than a segment is left behind, although the windows have room. */
static enum unsent_reason why_unsent(const struct event *call, const struct exchange *exchange)
{
    const struct tcp_values *tcp = &call->tcp;
    bool follows_a_write = exchange && exchange->pieces >= 2 &&
                           MAX(exchange->request_bytes, exchange->reply_bytes) < BULK_BYTES;

    if (tcp->notsent <= 0)
        return UNSENT_NONE;
    if (tcp->notsent >= tcp->mss || tcp->unacked >= tcp->cwnd ||
        (tcp->snd_wnd > 0 && tcp->snd_wnd < tcp->mss))
        return UNSENT_BACKLOG;
    return follows_a_write && !call->nodelay && tcp->unacked > 0 ? UNSENT_NAGLE : UNSENT_CORK;
}

static void look_at_backlog(const struct step *step, struct conversation *conversation)
{
    const struct tcp_values *tcp = &step->event->tcp;
    struct transfer *transfer = transfer_of(conversation, step->now_us);
    int64_t window_bytes = amount_times(tcp->cwnd, tcp->mss);

    transfer->backlogs.count++;
    transfer->narrow.count +=
        tcp_window_is_narrow(tcp, !conversation->run->coverage.lacks_peer_window);
    if (transfer->window_bytes == 0 &&
        amount(tcp->notsent) + amount_times(tcp->unacked, tcp->mss) > window_bytes)
        transfer->window_bytes = window_bytes;
}

enum fullness transfer_fullness(const struct event *send)
{
    bool has_source = send->call == CALL_sendfile || send->call == CALL_splice;

    if (send->error != 0)
        return send->error == EAGAIN ? FULL_SURELY : FULL_NOT;
    if (EVENT_HAS(send, size) && send->bytes >= send->size)
        return FULL_NOT;
    if (EVENT_HAS(send, size) && !has_source)
        return FULL_SURELY;

    bool has_backlog =
        send->bytes >= BUFFER_FILLING_BYTES && why_unsent(send, NULL) == UNSENT_BACKLOG;
    return has_backlog ? FULL_PERHAPS : FULL_NOT;
}

static void add_time_full(struct room *room, enum fullness fullness, int64_t time_us)
{
    amount_add(&room->perhaps_full_us, fullness >= FULL_PERHAPS ? time_us : 0);
    amount_add(&room->surely_full_us, fullness == FULL_SURELY ? time_us : 0);
}

static void note_room(const struct step *step, struct conversation *conversation)
{
    const struct event *call = step->event;
    enum fullness fullness = transfer_fullness(call);
    int64_t blocked_us = time_blocked_us(call);
    bool was_blocked = blocked_us >= SLOW_US;

    if (!conversation->extras->transfer && fullness == FULL_NOT && !was_blocked)
        return;

    struct room *room = &transfer_of(conversation, step->now_us)->room;
    add_time_full(room, room->fullness, amount(step->began_us - room->sent_us));
    add_time_full(room, FULL_SURELY, was_blocked ? blocked_us : 0);
    room->fullness = fullness;
    room->sent_us = step->now_us;
}

/* A request from a peer that has taken everything has no reply before it. */
static void note_drained(const struct event *call, struct transfer *transfer)
{
    if (!transfer || call->bytes <= 0 || call->tcp.rtt_us <= 0 || call->tcp.notsent != 0 ||
        call->tcp.unacked != 0)
        return;

    struct room *room = &transfer->room;
    add_time_full(room, room->fullness, amount(amount(call->ts_us) - room->sent_us));
    room->fullness = FULL_NOT;
}

/* A stream need not wait its turn, so the send after a backlog may be any stream's. */
static bool is_stream(const struct exchange *exchange)
{
    return exchange->extras->decoding && exchange->extras->decoding->request.stream != 0;
}

void transfer_continue_reply(const struct exchange *exchange)
{
    struct transfer *transfer = exchange->conversation->extras->transfer;

    if (transfer && transfer->room.fullness == FULL_PERHAPS && !is_stream(exchange))
        transfer->room.fullness = FULL_SURELY;
}

/* A running total of the time that the exchange's socket has had no room. */
static int64_t time_full_us(const struct exchange *exchange, int64_t now_us)
{
    struct room room = exchange->conversation->extras->transfer->room;
    add_time_full(&room, room.fullness, amount(now_us - room.sent_us));
    return is_stream(exchange) ? room.surely_full_us : room.perhaps_full_us;
}

void transfer_note_request(struct exchange *exchange, int64_t now_us)
{
    int64_t full_us = exchange->conversation->extras->transfer ? time_full_us(exchange, now_us) : 0;

    if (full_us != exchange->extras->full_us)
        edit_extras(exchange)->full_us = full_us;
}

bool transfer_was_full(const struct exchange *exchange, struct period period)
{
    const struct transfer *transfer = exchange->conversation->extras->transfer;

    if (!transfer)
        return false;

    /* The start of a decoded reply shows that the send before it was whole. */
    bool was_whole = exchange->extras->decoding && transfer->room.fullness == FULL_PERHAPS;
    int64_t full_us = time_full_us(exchange, was_whole ? transfer->room.sent_us : period.to_us);
    /* Under TLS, the reply's own sends come before its plaintext, and are in the total. */
    int64_t later_us = amount(transfer->room.sent_us - period.to_us);
    return amount(full_us - exchange->extras->full_us - later_us) * 2 > period_us(period);
}

static NEVER_INLINE void examine_send(const struct step *step, struct conversation *conversation)
{
    const struct event *call = step->event;

    if (call->bytes > 0)
        conversation->unsent = (uint8_t)why_unsent(call, conversation->exchange);
    look_for_blocking(step, conversation);
    note_room(step, conversation);
    if (!conversation_is_client(conversation) && time_blocked_us(call) >= HOLDS_LONG_US)
        write_symptom(step->workspace, conversation, SYMPTOM_LONG_SEND,
                      period_ending(step->now_us, time_blocked_us(call)));
    if (conversation->unsent == UNSENT_BACKLOG && call->tcp.notsent > 0 && call->tcp.mss > 0)
        look_at_backlog(step, conversation);
    if (conversation->extras->transfer &&
        step->now_us - conversation->extras->transfer->written_us >= WRITE_EVERY_US)
        write_counts(step->workspace, conversation);
}

/* All of it left the socket, too soon for any rule to count a wait. */
static bool went_at_once(const struct event *send)
{
    return send->error == 0 && send->bytes > 0 && send->bytes >= send->size &&
           send->tcp.notsent <= 0 && time_blocked_us(send) < BUFFER_BLOCKED_US;
}

void transfer_add_send(const struct step *step, struct conversation *conversation)
{
    if (!conversation->extras->transfer && went_at_once(step->event))
        conversation->unsent = UNSENT_NONE;
    else
        examine_send(step, conversation);
}

static NEVER_INLINE int64_t time_unsent(const struct step *step, struct conversation *conversation)
{
    const struct tcp_values *tcp = &step->event->tcp;
    struct period held = {conversation->idle_since_us,
                          period_ending(step->now_us, tcp->last_data_sent_us).from_us};
    enum unsent_reason reason = conversation->unsent;
    bool left_unaided = tcp->retrans == step->retrans_before && tcp->notsent == 0;

    conversation->unsent = UNSENT_NONE;
    if (left_unaided && reason == UNSENT_CORK && period_us(held) >= CORK_HELD_US)
        write_symptom(step->workspace, conversation, SYMPTOM_CORKED, held);
    else if (left_unaided && reason == UNSENT_NAGLE && period_us(held) >= NAGLE_HELD_US)
        write_symptom(step->workspace, conversation, SYMPTOM_NAGLE, held);
    return period_us(held);
}

static NEVER_INLINE void add_download(const struct step *step, struct conversation *conversation)
{
    const struct event *call = step->event;
    const struct exchange *exchange = conversation->exchange;
    int64_t gap_us = amount(step->now_us - conversation->idle_since_us);
    struct transfer *transfer = transfer_of(conversation, step->now_us);

    transfer->drains += call->bytes < call->size;
    if (call->bytes <= 0)
        return;
    if (conversation->was_receiving && gap_us <= 3 * (int64_t)conversation->min_rtt_us) {
        amount_add(&transfer->download_bytes, call->bytes);
        amount_add(&transfer->download_us, gap_us);
    }
    if (exchange && exchange->phase == EXCHANGE_REPLYING && conversation_is_client(conversation) &&
        transfer->first_flight_bytes == 0 && gap_us >= conversation->min_rtt_us / 2)
        transfer->first_flight_bytes = exchange->reply_bytes;
}

int64_t transfer_add_receive(const struct step *step, struct conversation *conversation)
{
    const struct event *call = step->event;
    const struct exchange *exchange = conversation->exchange;
    bool is_large = call->bytes >= PREAMBLE_BYTES ||
                    (exchange && exchange->request_bytes + exchange->reply_bytes >= PREAMBLE_BYTES);

    note_drained(call, conversation->extras->transfer);
    if (conversation->min_rtt_us >= BUFFER_BLOCKED_US &&
        (is_large || conversation->extras->transfer))
        add_download(step, conversation);
    return call->bytes > 0 && conversation->unsent != UNSENT_NONE ? time_unsent(step, conversation)
                                                                  : 0;
}

/*
 * A download that the reader keeps up with, and that moves about one offered window in each round
 * trip, is held to that window. Left to itself the kernel offers twice what arrives.
 */
void transfer_add_totals(const struct step *step, struct conversation *conversation)
{
    struct transfer *transfer = conversation->extras->transfer;
    int64_t window_bytes = amount(step->event->tcp.rcv_ssthresh);
    int64_t rtt_us = conversation->min_rtt_us;

    if (!transfer || window_bytes == 0 || rtt_us == 0 ||
        transfer->download_us < MAX(OWN_WINDOW_US, OWN_WINDOW_ROUND_TRIPS * rtt_us))
        return;

    int64_t round_trips = transfer->download_us / rtt_us;
    if (reaches_percent(transfer->download_bytes / round_trips, OWN_WINDOW_PERCENT, window_bytes) &&
        transfer->drains * 2 >= round_trips &&
        transfer->download_bytes < transfer->download_us * FAST_BYTES_PER_US) {
        struct event event = symptom_on(conversation, SYMPTOM_OWN_WINDOW,
                                        period_ending(step->now_us, transfer->download_us));

        EVENT_SET(&event, size, window_bytes);
        event_emit(&step->workspace->out, &event);
    }
    transfer->download_bytes = transfer->download_us = transfer->drains = 0;
}

void transfer_end_exchange(struct workspace *workspace, const struct exchange *exchange)
{
    const struct conversation *conversation = exchange->conversation;
    struct transfer *transfer = conversation->extras->transfer;

    if (!transfer)
        return;

    bool is_client = conversation_is_client(conversation);
    bool sent_it = transfer->window_bytes > 0;
    int64_t window_bytes = sent_it ? transfer->window_bytes : transfer->first_flight_bytes;
    int64_t bytes = is_client && sent_it ? exchange->request_bytes : exchange->reply_bytes;
    bool is_initial =
        window_bytes > INITIAL_WINDOW_BYTES / 2 && window_bytes <= INITIAL_WINDOW_BYTES;
    int64_t cost_us =
        is_initial ? extra_round_trips(bytes, window_bytes) * conversation->min_rtt_us : 0;
    bool restarted = transfer->had_large_turn && exchange->between_us >= RESTART_IDLE_US;
    bool started = !transfer->had_large_turn && conversation->seen_from_start && is_client;

    if (cost_us > 0 && conversation->retrans == exchange->retrans_before && (restarted || started))
        write_symptom(workspace, conversation,
                      restarted ? SYMPTOM_WINDOW_RESTART : SYMPTOM_WINDOW_START,
                      period_ending(exchange->latest_us,
                                    is_client ? MIN(cost_us, exchange->transfer_us) : cost_us));
    transfer->had_large_turn |= bytes > INITIAL_WINDOW_BYTES;
    transfer->window_bytes = transfer->first_flight_bytes = 0;
}

void transfer_finish(struct workspace *workspace, struct conversation *conversation)
{
    if (conversation->extras->transfer)
        write_counts(workspace, conversation);
    free(conversation->extras->transfer);
}
