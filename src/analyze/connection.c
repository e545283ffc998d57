#include "analyze/connection.h"

void traffic_merge(struct traffic *into, const struct traffic *from)
{
    amount_add(&into->connections, from->connections);
    amount_add(&into->tx_bytes, from->tx_bytes);
    amount_add(&into->rx_bytes, from->rx_bytes);
    amount_add(&into->retrans, from->retrans);
}

void conn_stats_deinit(struct conn_stats *stats)
{
    histogram_deinit(&stats->rtt.smoothed);
    free(stats->host);
}

static void learn_role(struct conn_stats *stats, enum role role)
{
    stats->role = role == ROLE_SERVER ? ROLE_SERVER : ROLE_CLIENT;
    stats->role_known = true;
}

static void learn_identity(struct conn_stats *stats, const struct event *event)
{
    stats->conn = event->conn;
    stats->pid = event->pid;
    stats->local = (struct endpoint){event->laddr, (uint16_t)event->lport};
    if (event->rport != 0)
        stats->remote = (struct endpoint){event->raddr, (uint16_t)event->rport};
    if (!stats->role_known)
        stats->role = guess_role(event);
}

static void add_call(struct conn_stats *stats, const struct event *call)
{
    if (call->op == CLASS_CONNECT) {
        learn_role(stats, ROLE_CLIENT);
        keep_lowest(&stats->handshake.from_us, period_ending(call->ts_us, call->dur_us).from_us);
    } else if (call->op == CLASS_ACCEPT && call->error == 0) {
        learn_role(stats, ROLE_SERVER);
        stats->traffic.connections = 1;
    } else if (call->bytes > 0) {
        bool sending = call->op == CLASS_SEND;

        stats->traffic.connections = 1;
        amount_add(sending ? &stats->traffic.tx_bytes : &stats->traffic.rx_bytes, call->bytes);
        exchanges_add(&stats->exchanges, sending, period_ending(call->ts_us, call->dur_us));
    }
}

static void add_outcome(struct conn_stats *stats, const struct event *event,
                        struct lookup_totals *lookups)
{
    /* A non-blocking connect is seen to have ended only when the program next touches it. */
    if (stats->handshake.from_us == 0)
        stats->handshake.from_us = period_ending(event->ts_us, event->dur_us).from_us;
    stats->handshake.to_us = amount(stats->handshake.from_us + amount(event->dur_us));
    stats->handshake_timed = event->dur_us > 0;
    stats->lookup = lookup_totals_claim(lookups, event, stats->handshake.from_us);
    keep_lowest(&stats->life.from_us, stats->handshake.from_us);

    learn_role(stats, ROLE_CLIENT);
    stats->failed = event->failed;
    stats->error = event->error;
    stats->traffic.connections = !event->failed;
}

/* The closing record's totals hold even where -e or a slice of time hid the calls. */
static void add_end(struct conn_stats *stats, const struct event *event)
{
    if (!stats->role_known && EVENT_HAS(event, role))
        learn_role(stats, event->role);
    stats->ended = true;
    stats->end = event->end;
    stats->calls_hidden =
        event->tx_bytes > stats->traffic.tx_bytes || event->rx_bytes > stats->traffic.rx_bytes;
    stats->traffic.connections = 1;
    keep_highest(&stats->traffic.tx_bytes, event->tx_bytes);
    keep_highest(&stats->traffic.rx_bytes, event->rx_bytes);
    keep_highest(&stats->traffic.retrans, event->retrans);
    keep_lowest(&stats->rtt.min_rtt_us, event->min_rtt_us);
    keep_lowest(&stats->life.from_us, period_ending(event->ts_us, event->dur_us).from_us);
}

void conn_stats_add(struct conn_stats *stats, const struct event *event,
                    struct lookup_totals *lookups)
{
    if (stats->local.port == 0 || stats->remote.port == 0)
        learn_identity(stats, event);
    if (!stats->host && event->host)
        stats->host = keep_text(event->host);
    keep_lowest(&stats->life.from_us, event->ts_us);
    keep_highest(&stats->life.to_us, event->ts_us);
    keep_highest(&stats->traffic.retrans, event->tcp.retrans);
    if (event->tcp.fresh) {
        rtt_stats_add(&stats->rtt, event);
        stats->traffic.connections = 1;
    }

    if (event->type == EVENT_SYSCALL)
        add_call(stats, event);
    else if (event->type == EVENT_CONNECTED)
        add_outcome(stats, event, lookups);
    else if (event->type == EVENT_CONN)
        add_end(stats, event);
}

int64_t conn_stats_delay_us(const struct conn_stats *stats)
{
    return period_us(stats->lookup) + period_us(stats->handshake) +
           exchange_us(conn_stats_slowest(stats));
}
