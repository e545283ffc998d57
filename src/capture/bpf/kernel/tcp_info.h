/*
 * What getsockopt(TCP_INFO) would say, from the kernel's struct tcp_sock. Each load is checked for
 * faults and costs the target, so without -v only the fields of track/kept_info.h are filled.
 */
#pragma once

#include "capture/bpf/kernel/maps.h"

#define BITS(object, member) ((uint32_t)BPF_CORE_READ_BITFIELD(object, member))

#define SOCK_DONE 2
#define NAGLE_OFF 1
#define ECN_MODES 0x11 /* classic, and accurate */
#define ECN_SEEN 8

enum tcp_option {
    OPTION_TIMESTAMPS = 1,
    OPTION_SACK = 2,
    OPTION_WSCALE = 4,
    OPTION_ECN = 8,
    OPTION_ECN_SEEN = 16,
    OPTION_SYN_DATA = 32,
};

/* Members are read without the socket's lock, so a stamp can be just ahead of `now`. */
INLINE uint32_t jiffies_since(uint32_t now, uint32_t then)
{
    return then - now < 4 ? 0 : now - then;
}

INLINE uint32_t ms_since(uint32_t now, uint32_t then)
{
    return (uint32_t)((uint64_t)jiffies_since(now, then) * settings.jiffy_us / 1000);
}

INLINE void report_options(struct tcp_report *out, const struct tcp_sock *tcp)
{
    uint32_t scales = BITS(tcp, rx_opt.wscale_ok);

    out->options =
        (uint8_t)(BITS(tcp, rx_opt.tstamp_ok) * OPTION_TIMESTAMPS |
                  (BITS(tcp, rx_opt.sack_ok) + 7) / 8 * OPTION_SACK | scales * OPTION_WSCALE |
                  ((tcp->ecn_flags & ECN_MODES) + 31) / 32 * OPTION_ECN |
                  (tcp->ecn_flags & ECN_SEEN) / ECN_SEEN * OPTION_ECN_SEEN |
                  BITS(tcp, syn_data_acked) * OPTION_SYN_DATA);
    out->wscales =
        (uint8_t)(scales * (BITS(tcp, rx_opt.snd_wscale) | BITS(tcp, rx_opt.rcv_wscale) << 4));
    out->flags = (uint8_t)(BITS(tcp, rate_app_limited) | BITS(tcp, fastopen_client_fail) << 1);
}

INLINE void report_timers(struct tcp_report *out, const struct tcp_sock *tcp, uint32_t now)
{
    const struct inet_connection_sock *connection = (const void *)tcp;

    out->retransmits = connection->icsk_retransmits;
    out->last_data_sent = ms_since(now, tcp->lsndtime);
    out->last_data_recv = ms_since(now, connection->icsk_ack.lrcvtime);
    out->last_ack_recv = ms_since(now, tcp->rcv_tstamp);
    out->rtt = tcp->srtt_us >> 3;
    out->rttvar = tcp->mdev_us >> 2;
    out->min_rtt = tcp->rtt_min.s[0].v;
}

/* The kernel adds the period that is running to its total only when that ends. */
INLINE void report_limits(struct tcp_report *out, const struct tcp_sock *tcp, uint32_t now)
{
    uint32_t running = BITS(tcp, chrono_type);
    uint64_t open = jiffies_since(now, tcp->chrono_start);
    uint64_t busy = tcp->chrono_stat[0] + (running == 1 ? open : 0);
    uint64_t window = tcp->chrono_stat[1] + (running == 2 ? open : 0);
    uint64_t buffer = tcp->chrono_stat[2] + (running == 3 ? open : 0);

    out->busy_time = (busy + window + buffer) * settings.jiffy_us;
    out->rwnd_limited = window * settings.jiffy_us;
    out->sndbuf_limited = buffer * settings.jiffy_us;
}

INLINE void report_windows(struct tcp_report *out, const struct tcp_sock *tcp)
{
    int32_t unsent = (int32_t)(tcp->write_seq - tcp->snd_nxt);

    out->snd_mss = tcp->mss_cache;
    out->unacked = tcp->packets_out;
    out->rcv_ssthresh = tcp->rcv_ssthresh;
    out->snd_wnd = tcp->snd_wnd;
    out->notsent_bytes = unsent > 0 ? (uint32_t)unsent : 0;
}

INLINE void report_totals(struct tcp_report *out, const struct tcp_sock *tcp)
{
    out->total_retrans = tcp->total_retrans;
    out->bytes_acked = tcp->bytes_acked;
    out->bytes_received = tcp->bytes_received;
    out->bytes_sent = tcp->bytes_sent;
    out->bytes_retrans = tcp->bytes_retrans;
    out->segs_in = tcp->segs_in;
    out->data_segs_in = tcp->data_segs_in;
    out->data_segs_out = tcp->data_segs_out;
    out->dsack_dups = tcp->dsack_dups;
    out->rcv_ooopack = tcp->rcv_ooopack;
}

INLINE void report_verbose_timers(struct tcp_report *out, const struct tcp_sock *tcp)
{
    const struct inet_connection_sock *connection = (const void *)tcp;

    out->ca_state = (uint8_t)BITS(connection, icsk_ca_state);
    out->probes = connection->icsk_probes_out;
    out->backoff = connection->icsk_backoff;
    out->rto = connection->icsk_rto * settings.jiffy_us;
    out->ato = BITS(connection, icsk_ack.ato) * settings.jiffy_us;
    out->rcv_mss = connection->icsk_ack.rcv_mss;
    out->pmtu = connection->icsk_pmtu_cookie;
    out->rcv_rtt = tcp->rcv_rtt_est.rtt_us >> 3;
}

INLINE void report_verbose_counts(struct tcp_report *out, const struct tcp_sock *tcp)
{
    out->advmss = tcp->advmss;
    out->sacked = tcp->sacked_out;
    out->lost = tcp->lost_out;
    out->retrans = tcp->retrans_out;
    out->snd_ssthresh = tcp->snd_ssthresh;
    out->rcv_space = tcp->rcvq_space.space;
    out->rcv_wnd = tcp->rcv_wnd;
    out->segs_out = tcp->segs_out;
    out->delivered = tcp->delivered;
    out->delivered_ce = tcp->delivered_ce;
    out->reord_seen = tcp->reord_seen;
    /* Division by zero gives zero here. */
    out->delivery_rate =
        (uint64_t)tcp->rate_delivered * tcp->mss_cache * 1000000 / tcp->rate_interval_us;
}

/* Returns how much of the report this kernel fills. */
INLINE uint16_t report_recent_fields(struct tcp_report *out, const struct tcp_sock *tcp)
{
    if (!bpf_core_field_exists(tcp->plb_rehash))
        return __builtin_offsetof(struct tcp_report, rcv_wnd);
    out->rehash = tcp->plb_rehash + tcp->timeout_rehash;
    if (!bpf_core_field_exists(tcp->total_rto))
        return __builtin_offsetof(struct tcp_report, total_rto);
    out->total_rto = tcp->total_rto;
    out->total_rto_recoveries = tcp->total_rto_recoveries;
    out->total_rto_time = tcp->total_rto_time;
    return sizeof *out;
}

INLINE void report_listener(struct socket_report *out, const struct sock *sock)
{
    const struct inet_connection_sock *connection = (const void *)sock;

    out->tcp.unacked = sock->sk_ack_backlog;
    out->tcp.sacked = sock->sk_max_ack_backlog;
    out->drops = (uint32_t)sock->sk_drops.counter;
    out->defers_accept = connection->icsk_accept_queue.rskq_defer_accept != 0;
}

/* After copy_sock(), readable_sock() gives the socket in a form whose members can be loaded. */
#ifdef DIRECT_READS
#define copy_sock(draft, sock, size) ((void)(draft))
#define readable_sock(draft, sock) VIEW(struct tcp_sock, (const void *)(sock))
#else
#define copy_sock(draft, sock, size) \
    bpf_probe_read_kernel((draft)->tcp_sock, MIN(size, TCP_SOCK_ROOM), sock)
#define readable_sock(draft, sock) ((void)(sock), (const struct tcp_sock *)(draft)->tcp_sock)
#endif

/* Into the slot's message, after copy_sock(). */
HOT int report_tcp(uint32_t slot, uint64_t sock_address)
{
    struct draft *draft = draft_of(slot);

    /* clang leaves out an argument that is unused, and the verifier then misses it. */
    barrier_var(sock_address);
    if (!draft)
        return 0;

    const struct tcp_sock *tcp = readable_sock(draft, sock_address);
    const struct sock *sock = (const void *)tcp;
    struct socket_report *socket = &draft->message.socket;
    struct tcp_report *out = &socket->tcp;
    uint32_t now = (uint32_t)bpf_jiffies64();

    __builtin_memset(out, 0, sizeof *out);
    out->state = sock->__sk_common.skc_state;
    out->snd_cwnd = tcp->snd_cwnd;
    socket->tcp_length = sizeof *out;
    if (settings.is_verbose) {
        out->pacing_rate = sock->sk_pacing_rate;
        out->max_pacing_rate = sock->sk_max_pacing_rate;
        out->reordering = tcp->reordering;
        socket->tcp_length = report_recent_fields(out, tcp);
    }
    if (out->state == TCP_LISTEN) {
        report_listener(socket, sock);
        return 0;
    }
    if (settings.is_verbose) {
        report_options(out, tcp);
        report_verbose_timers(out, tcp);
        report_verbose_counts(out, tcp);
    }
    report_timers(out, tcp, now);
    report_limits(out, tcp, now);
    report_windows(out, tcp);
    report_totals(out, tcp);
    /* A connection is made as a copy of its listener. */
    socket->was_accepted = sock->sk_max_ack_backlog != 0;
    socket->nodelay = BITS(tcp, nonagle) & NAGLE_OFF;
    /* The peer's FIN takes a sequence number, and is no byte to read. */
    socket->unread = tcp->rcv_nxt - tcp->copied_seq;
    if (socket->unread > 0 && (sock->__sk_common.skc_flags & SOCK_DONE))
        socket->unread--;
    return 0;
}
