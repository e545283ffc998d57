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

void sending_add_call(struct sending *sending, const struct event *call)
{
    int64_t rtt_us = amount(call->tcp.min_rtt_us);
    /* A buffer is emptied by ACKs, so a wait for room is of the order of a round trip. */
    bool can_tell = rtt_us >= BUFFER_BLOCKED_US;
    bool is_full = call->error == EAGAIN || (call->error == 0 && call->bytes < call->size);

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
    sending->window_shut += event->type == EVENT_SAMPLE && tcp->notsent > 0 && tcp->unacked == 0 &&
                            tcp->snd_wnd < tcp->mss && tcp->rwnd_limited_us > 0;
}

void sending_finish(const struct sending *sending, bool is_older, int64_t excused,
                    struct symptoms *symptoms)
{
    struct counters start = is_older ? sending->first : (struct counters){0};
#define GAINED(member) amount(sending->last.member - start.member)
    int64_t busy_us = GAINED(busy_us);
    int64_t window_us = GAINED(window_us);
    bool overran_window =
        sending->window_shut > 0 ||
        (window_us >= WINDOW_US / 2 && reaches_percent(window_us, LOSS_WINDOW_PERCENT, busy_us));

    symptoms->segments_out = GAINED(segments_out);
    symptoms->resent = overran_window ? 0 : amount(GAINED(resent) - excused);
    symptoms->resent_us = MIN(amount_times(symptoms->resent, symptoms->min_rtt_us), busy_us);
    symptoms->segments_in = GAINED(segments_in);
    symptoms->out_of_order = GAINED(out_of_order);

    symptoms->window_us = window_us;
    symptoms->window_busy_us = window_us > 0 ? busy_us : 0;
    symptoms->window_shut = sending->window_shut;
    symptoms->buffer_us = GAINED(buffer_us);
    symptoms->buffer_busy_us = symptoms->buffer_us > 0 ? busy_us : 0;
#undef GAINED
    symptoms->blocked_us = sending->blocked_us;
    symptoms->cramped_sends = sending->cramped_sends;
    symptoms->cramped_us = sending->cramped_us;
}
