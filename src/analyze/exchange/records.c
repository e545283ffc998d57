#include "analyze/exchange/records.h"

#include "event/clone.h"

#define SET_IF_ANY(event, member, value)       \
    do {                                       \
        if ((value) > 0)                       \
            EVENT_SET(event, member, (value)); \
    } while (0)

static void describe_socket(struct event *event, const struct conversation *conversation)
{
    SET_IF_ANY(event, pid, conversation->process->key.id);
    SET_IF_ANY(event, run, conversation->run->number);
    SET_IF_ANY(event, netns, conversation->location->netns);
    if (conversation->location->cgroup)
        EVENT_SET(event, cgroup, conversation->location->cgroup);
    if (conversation->location->container)
        EVENT_SET(event, container, conversation->location->container);
    if (conversation->fd >= 0)
        EVENT_SET(event, fd, conversation->fd);
    EVENT_SET(event, role, (enum role)conversation->role);
    if (conversation_is_unix(conversation)) {
        EVENT_SET(event, proto, PROTO_UNIX);
        EVENT_SET(event, socktype, SOCKTYPE_STREAM);
        EVENT_SET(event, inode, -conversation->id);
        if (conversation->location->name)
            EVENT_SET(event, path, conversation->location->name);
        return;
    }
    EVENT_SET(event, proto, PROTO_TCP);
    EVENT_SET(event, conn, conversation->id);
    if (conversation->location->local_address.version != IP_NONE) {
        EVENT_SET(event, laddr, conversation->location->local_address);
        EVENT_SET(event, lport, conversation->local_port);
    }
    if (conversation->remote.address.version != IP_NONE) {
        EVENT_SET(event, raddr, conversation->remote.address);
        EVENT_SET(event, rport, conversation->remote.port);
    }
    if (conversation->location->name)
        EVENT_SET(event, host, conversation->location->name);
}

static void describe_reading(struct tcp_values *tcp, const struct conversation *conversation,
                             bool counts_rtt)
{
    if (conversation->rtt_us == 0)
        return;
    TCP_SET(tcp, state, conversation->state ? conversation->state : STATE_ESTABLISHED);
    TCP_SET(tcp, rtt_us, conversation->rtt_us);
    TCP_SET(tcp, fresh, counts_rtt && conversation->fresh);
    if (conversation->min_rtt_us > 0)
        TCP_SET(tcp, min_rtt_us, conversation->min_rtt_us);
}

static void describe_outbound(struct event *event, const struct exchange *exchange)
{
    const struct outbound *out = &exchange->out;

    if (out->parent_id != 0) {
        EVENT_SET(event, parent, out->parent_id);
        EVENT_SET(event, link, out->link);
    }
    SET_IF_ANY(event, serving, out->serving);
    SET_IF_ANY(event, resent_us, exchange->extras->resent_us);
    SET_IF_ANY(event, path_queue_us, exchange->extras->path_queue_us);
    SET_IF_ANY(event, paused_us, exchange->extras->bulk_paused_us);
    if (out->pool_us > 0) {
        EVENT_SET(event, pool_us, out->pool_us);
        SET_IF_ANY(event, pool_size, out->pool_size);
    }
    if (event->outcome != OUTCOME_ANSWERED)
        SET_IF_ANY(event, awaited, out->awaited);
}

/*
 * A server learns of a queue only from the ACKs of its earlier replies. A peer may delay the ACK
 * of a reply's last segment, but not that of two full ones, and such a mixture makes the RTT vary.
 */
static int64_t inbound_path_queue_us(const struct conversation *conversation)
{
    int64_t late_us = conversation->rtt_us - conversation->min_rtt_us;
    bool is_queue =
        (conversation->retrans == 0 && late_us >= PATH_QUEUE_SURE_US) ||
        (conversation->acks_are_late && conversation->brief_replies >= PATH_QUEUE_REPLIES);

    return conversation->fresh && conversation->min_rtt_us > 0 && is_queue ? late_us : 0;
}

/* The segments of a longer reply queue behind one another, on a link that is only slow. */
static void count_brief_replies(struct conversation *conversation, const struct exchange *exchange)
{
    bool is_brief = exchange->reply_bytes >= 3 * (int64_t)MAX(conversation->mss, SEGMENT_BYTES) &&
                    exchange->reply_bytes <= PATH_QUEUE_REPLY_BYTES;

    conversation->brief_replies =
        (uint8_t)(is_brief ? MIN(conversation->brief_replies + 1, PATH_QUEUE_REPLIES) : 0);
}

static void describe_inbound(struct event *event, const struct exchange *exchange)
{
    const struct inbound *in = &exchange->in;

    if (in->has_usage) {
        EVENT_SET(event, cpu_us, MIN(in->usage.cpu_us, event->dur_us));
        EVENT_SET(event, runq_us, MIN(in->runq_us, event->dur_us));
    }
    SET_IF_ANY(event, calls, in->calls);
    SET_IF_ANY(event, queries, in->upstream->queries);
    SET_IF_ANY(event, path_queue_us, inbound_path_queue_us(exchange->conversation));
    if (event->turn == 1)
        SET_IF_ANY(event, queued_us, exchange->conversation->queued_us);
    SET_IF_ANY(event, deserted, in->is_deserted && event->outcome == OUTCOME_OPEN);
    if (event->outcome != OUTCOME_ANSWERED)
        SET_IF_ANY(event, awaited, !in->incomplete && !exchange->is_doubtful);
}

static void describe_time(struct event *event, const struct exchange *exchange, int64_t end_us)
{
    bool is_client = conversation_is_client(exchange->conversation);
    int64_t network_us = is_client ? exchange->out.network_us : 0;
    int64_t own_us = exchange_own_us(exchange);
    int64_t placed_us =
        network_us + exchange->unread_us + exchange->transfer_us + exchange->far_us + own_us;

    EVENT_SET(event, dur_us, MAX(end_us - exchange->began_us, placed_us));
    event_mark_exchange_parts(event);
    event->network_us = network_us;
    event->unread_us = exchange->unread_us;
    event->transfer_us = exchange->transfer_us;
    *(is_client ? &event->peer_us : &event->upstream_us) = exchange->far_us;
    event->own_us = own_us;
    event->unknown_us = event->dur_us - placed_us;

    SET_IF_ANY(event, between_us, exchange->between_us);
    SET_IF_ANY(event, behind_us, exchange->behind_us);
    SET_IF_ANY(event, stalled_us, exchange->extras->stalled_us);
    if (is_client || exchange->transfer_us > 0)
        SET_IF_ANY(event, request_us,
                   exchange->asked_us - exchange->began_us - (is_client ? 0 : exchange->unread_us));
    if (exchange->replied_us != 0)
        SET_IF_ANY(event, reply_us, end_us - exchange->replied_us);
}

static void describe_request(struct event *event, const struct exchange *exchange)
{
    const struct decoding *decoding = exchange->extras->decoding;

    request_describe(&decoding->request, event);
    EVENT_SET(event, turn, decoding->turn + !exchange->conversation->seen_from_start);
    SET_IF_ANY(event, pipelined, decoding->is_pipelined);
    if (decoding->caller_id != 0) {
        EVENT_SET(event, parent, decoding->caller_id);
        EVENT_SET(event, link, LINK_TRACEPARENT);
    }
}

void write_exchange(struct workspace *workspace, const struct exchange *exchange,
                    enum exchange_outcome outcome, int64_t end_us)
{
    struct conversation *conversation = exchange->conversation;
    const struct thread *thread =
        threads_find(&workspace->threads, conversation->run->number, exchange->tid);
    bool is_client = conversation_is_client(conversation);
    struct event event = {.type = EVENT_EXCHANGE, .ts_us = end_us};

    describe_socket(&event, conversation);
    SET_IF_ANY(&event, tid, exchange->tid);
    if (thread && thread->comm[0] != '\0')
        EVENT_SET(&event, comm, thread->comm);
    if (exchange->extras->stack)
        EVENT_SET(&event, stack, exchange->extras->stack->stack);
    EVENT_SET(&event, id, exchange->id);
    EVENT_SET(&event, outcome, outcome);
    EVENT_SET(&event, turn, conversation->turns + !conversation->seen_from_start);
    EVENT_SET(&event, tx_bytes, is_client ? exchange->request_bytes : exchange->reply_bytes);
    EVENT_SET(&event, rx_bytes, is_client ? exchange->reply_bytes : exchange->request_bytes);
    SET_IF_ANY(&event, partial, exchange->partial);
    SET_IF_ANY(&event, long_poll, exchange->is_long_poll);
    SET_IF_ANY(&event, unsure,
               conversation->unsure || !conversation->role_known ||
                   (conversation->rtt_us == 0 && !conversation_is_unix(conversation)));
    SET_IF_ANY(&event, resends, conversation->retrans - exchange->retrans_before);
    if (exchange->extras->decoding)
        describe_request(&event, exchange);
    if (!is_client)
        count_brief_replies(conversation, exchange);
    describe_time(&event, exchange, end_us);
    (is_client ? describe_outbound : describe_inbound)(&event, exchange);
    describe_reading(&event.tcp, conversation, workspace->calls_hidden);
    if (outcome != OUTCOME_ANSWERED && conversation->unacked > 0 && event.tcp.present != 0)
        TCP_SET(&event.tcp, unacked, conversation->unacked);
    conversation->fresh = false;
    event_emit(&workspace->out, &event);
}

struct event symptom_on(const struct conversation *conversation, enum symptom_kind kind,
                        struct period period)
{
    struct event event = {.type = EVENT_SYMPTOM, .ts_us = period.to_us};

    describe_socket(&event, conversation);
    EVENT_SET(&event, kind, kind);
    EVENT_SET(&event, count, 1);
    SET_IF_ANY(&event, dur_us, period_us(period));
    SET_IF_ANY(&event, unsure, !conversation->role_known);
    return event;
}

void write_symptom(struct workspace *workspace, const struct conversation *conversation,
                   enum symptom_kind kind, struct period period)
{
    struct event event = symptom_on(conversation, kind, period);

    event_emit(&workspace->out, &event);
}

struct event symptom_of_call(const struct event *call, enum symptom_kind kind, int64_t count,
                             int64_t dur_us)
{
    struct event event = {.type = EVENT_SYMPTOM, .ts_us = call->ts_us};
    struct field_set kept = {0};

    /* The table of fields begins with who and the socket, up to the call's name. */
    for (enum field_id id = 0; id <= FIELD_name; id++)
        field_set_add(&kept, id);
    field_set_add(&kept, FIELD_fd);
    field_set_add(&kept, FIELD_error);
    field_set_add(&kept, FIELD_run);
    field_set_add(&kept, FIELD_stack);
    event_take_fields(&event, call, &kept);
    EVENT_SET(&event, kind, kind);
    EVENT_SET(&event, count, count);
    SET_IF_ANY(&event, dur_us, dur_us);
    return event;
}
