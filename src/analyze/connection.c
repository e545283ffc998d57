#include "analyze/connection.h"

#include "analyze/exchange_evidence.h"
#include "analyze/thresholds.h"

void traffic_merge(struct traffic *into, const struct traffic *from)
{
    amount_add(&into->connections, from->connections);
    amount_add(&into->tx_bytes, from->tx_bytes);
    amount_add(&into->rx_bytes, from->rx_bytes);
    amount_add(&into->retrans, from->retrans);
}

void conn_stats_deinit(struct conn_stats *stats)
{
    conn_rtt_deinit(&stats->rtt);
    free(stats->host);
}

static void learn_role(struct conn_stats *stats, enum role role)
{
    stats->role = role == ROLE_SERVER ? ROLE_SERVER : ROLE_CLIENT;
    stats->role_known = true;
}

static NEVER_INLINE void learn_identity(struct conn_stats *stats, const struct event *event)
{
    stats->conn = event->conn;
    stats->run = small_amount(event->run);
    stats->pid = small_amount(event->pid);
    stats->netns = event->netns != 0 ? (uint32_t)event->netns : stats->netns;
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
    }
}

static NEVER_INLINE void add_exchange(struct conn_stats *stats, const struct event *exchange)
{
    struct exchange_outline outline = {
        .began_us = period_ending(exchange->ts_us, exchange->dur_us).from_us,
        .request_us = amount(exchange->request_us),
        .unread_us = amount(exchange->unread_us),
        .reply_us = exchange->outcome == OUTCOME_ANSWERED ? amount(exchange->reply_us) : -1,
    };

    outline.wait_us = amount(amount(exchange->dur_us) - outline_us(&outline));
    stats->traffic.connections = 1;
    amount_add(&stats->exchanged_bytes, amount(exchange->tx_bytes) + amount(exchange->rx_bytes));
    if (exchange_has_latency(exchange) && outline_us(&outline) > outline_us(&stats->slowest))
        stats->slowest = outline;
}

static NEVER_INLINE void add_outcome(struct conn_stats *stats, const struct event *event,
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
static NEVER_INLINE void add_end(struct conn_stats *stats, const struct event *event)
{
    stats->ended = true;
    stats->end = event->end;
    /* A greeting or a goodbye is in no exchange. */
    stats->calls_hidden =
        stats->traffic.tx_bytes + stats->traffic.rx_bytes > 0
            ? event->tx_bytes > stats->traffic.tx_bytes || event->rx_bytes > stats->traffic.rx_bytes
            : amount(event->tx_bytes) + amount(event->rx_bytes) >
                  2 * stats->exchanged_bytes + HELLO_BYTES;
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
        conn_rtt_add(&stats->rtt, event);
        stats->traffic.connections = 1;
    }

    if (!stats->role_known && EVENT_HAS(event, role) && !event->unsure)
        learn_role(stats, event->role);

    if (event->type == EVENT_EXCHANGE)
        add_exchange(stats, event);
    else if (event->type == EVENT_SYSCALL)
        add_call(stats, event);
    else if (event->type == EVENT_CONNECTED)
        add_outcome(stats, event, lookups);
    else if (event->type == EVENT_CONN)
        add_end(stats, event);
}

int64_t conn_stats_delay_us(const struct conn_stats *stats)
{
    return period_us(stats->lookup) + period_us(stats->handshake) + outline_us(&stats->slowest);
}
