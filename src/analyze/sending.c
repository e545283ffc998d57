#include "analyze/sending.h"

#include "analyze/thresholds.h"

#include <errno.h>

/* Whether all that is queued could be in flight, so that only the buffer keeps more from going. */
static bool is_cramped(const struct tcp_values *tcp)
{
    int64_t queued = amount(amount_times(tcp->unacked, tcp->mss) + amount(tcp->notsent));

    if (tcp->unacked <= 0 || tcp->unacked >= tcp->cwnd)
        return false;
    return tcp->notsent == 0 ||
           (queued < amount_times(tcp->cwnd, tcp->mss) && queued * 2 < tcp->snd_wnd);
}

static void add_blocked(struct sending *sending, int64_t blocked_us, bool cramped)
{
    amount_add(&sending->blocked_us, blocked_us);
    if (cramped) {
        sending->cramped_sends++;
        amount_add(&sending->cramped_us, blocked_us);
    }
}

static void look_at_window(struct sending *sending, const struct tcp_values *tcp)
{
    if (tcp->notsent <= 0 || tcp->mss <= 0)
        return;
    sending->backlogs++;
    sending->narrow_windows += tcp->snd_wnd < MIN(amount_times(tcp->cwnd, tcp->mss), tcp->notsent);
    sending->saw_window_shut |= tcp->snd_wnd < tcp->mss && tcp->rwnd_limited_us > 0;
}

void sending_add_call(struct sending *sending, const struct event *call)
{
    int64_t rtt_us = amount(call->tcp.min_rtt_us);
    /* A buffer is emptied by ACKs, so a wait for room is of the order of a round trip. */
    bool can_tell = rtt_us >= BUFFER_BLOCKED_US;
    bool is_full = call->error == EAGAIN || (call->error == 0 && call->bytes < call->size);

    look_at_window(sending, &call->tcp);
    if (sending->full_since_us != 0 && call->error != EAGAIN) {
        int64_t until_us = period_ending(call->ts_us, call->dur_us).from_us;

        add_blocked(sending, MIN(until_us - sending->full_since_us, 2 * rtt_us),
                    sending->was_cramped);
        sending->full_since_us = 0;
    }
    if (can_tell && call->dur_us >= MAX(rtt_us / 2, BUFFER_BLOCKED_US))
        add_blocked(sending, call->dur_us, is_cramped(&call->tcp));
    if (can_tell && is_full && sending->full_since_us == 0) {
        sending->full_since_us = amount(call->ts_us);
        sending->was_cramped = is_cramped(&call->tcp);
    }
}

void sending_add_totals(struct sending *sending, const struct event *event)
{
    const struct tcp_values *tcp = &event->tcp;

    if (tcp->rtt_us <= 0)
        return;
    sending->last = (struct counters){
        .bytes_acked = amount(tcp->bytes_acked),
        .segments_out = amount(tcp->data_segs_out),
        .resent = amount(amount(tcp->retrans) - amount(tcp->dsack_dups)),
        .segments_in = amount(tcp->data_segs_in),
        .out_of_order = amount(tcp->rcv_ooopack),
        .busy_us = amount(tcp->busy_time_us),
        .window_us = amount(tcp->rwnd_limited_us),
        .buffer_us = amount(tcp->sndbuf_limited_us),
    };
    if (!sending->has_counters)
        sending->first = sending->last;
    sending->has_counters = true;
    look_at_window(sending, tcp);
}

static struct counters gained(const struct counters *last, const struct counters *first)
{
    return (struct counters){
        .bytes_acked = amount(last->bytes_acked - first->bytes_acked),
        .segments_out = amount(last->segments_out - first->segments_out),
        .resent = amount(last->resent - first->resent),
        .segments_in = amount(last->segments_in - first->segments_in),
        .out_of_order = amount(last->out_of_order - first->out_of_order),
        .busy_us = amount(last->busy_us - first->busy_us),
        .window_us = amount(last->window_us - first->window_us),
        .buffer_us = amount(last->buffer_us - first->buffer_us),
    };
}

static void note_limits(const struct sending *sending, const struct counters *counted,
                        struct symptoms *symptoms)
{
    symptoms->window_us = counted->window_us;
    symptoms->window_busy_us = counted->window_us > 0 ? counted->busy_us : 0;
    symptoms->backlogs = sending->backlogs;
    symptoms->narrow_windows = sending->narrow_windows;
    symptoms->buffer_us = counted->buffer_us;
    symptoms->buffer_busy_us = counted->buffer_us > 0 ? counted->busy_us : 0;
    symptoms->blocked_us = sending->blocked_us;
    symptoms->cramped_sends = sending->cramped_sends;
    symptoms->cramped_us = sending->cramped_us;
}

void sending_finish(const struct sending *sending, bool is_older, int64_t excused,
                    struct symptoms *symptoms)
{
    struct counters counted = is_older ? gained(&sending->last, &sending->first) : sending->last;
    bool overran_window =
        sending->saw_window_shut ||
        (counted.window_us >= LOSS_WINDOW_US &&
         reaches_percent(counted.window_us, LOSS_WINDOW_PERCENT, counted.busy_us));

    symptoms->segments_out = counted.segments_out;
    symptoms->resent = overran_window ? 0 : amount(counted.resent - excused);
    symptoms->resent_us =
        MIN(amount_times(symptoms->resent, symptoms->min_rtt_us), counted.busy_us);
    symptoms->segments_in = counted.segments_in;
    symptoms->out_of_order = counted.out_of_order;
    if (counted.bytes_acked < counted.busy_us * FAST_BYTES_PER_US)
        note_limits(sending, &counted, symptoms);
}
