#include "track/queues.h"

#include "base/clock.h"
#include "track/records.h"

#define STUCK_US (US_PER_SECOND / 2)

struct queue_state {
    bool has_drops;
    uint32_t first_drops;
    uint32_t drops;
    uint32_t drops_shown;
    uint32_t length;
    uint32_t limit;      /* a listener's backlog, or a UDP socket's receive buffer */
    int64_t shown_us;    /* the reading at which a sample last showed the listener stuck */
    int64_t connections; /* that the tracker had met, at the listener's last reading */
};

/* NULL until make_queue(). */
static struct queue_state *queue_of(const struct socket *socket)
{
    return socket_extras(socket)->queue;
}

static struct queue_state *make_queue(struct socket *socket)
{
    if (!queue_of(socket))
        socket_make_extras(socket)->queue = xcalloc(1, sizeof(struct queue_state));
    return queue_of(socket);
}

static uint32_t drops_gained(const struct socket *socket)
{
    return queue_of(socket)->drops - queue_of(socket)->first_drops;
}

/* Returns whether the drops have risen. */
static bool note_drops(struct socket *socket, const struct reading *reading)
{
    struct queue_state *queue = queue_of(socket);

    if (!reading->has_drops)
        return false;
    if (!queue->has_drops) {
        queue->has_drops = true;
        /* A socket that the trace saw being made has dropped nothing unseen. */
        queue->first_drops = socket->born_in_trace ? 0 : reading->drops;
        queue->drops = queue->first_drops;
    }

    bool rose = reading->drops != queue->drops;
    queue->drops = reading->drops;
    return rose;
}

/* How long connections are known to have waited with none accepted; 0 if that is not long. */
static int64_t stuck_us(const struct socket *socket)
{
    int64_t span_us = socket->read_us - socket->extras->waiting_us;

    return socket->extras->waiting_us != 0 && span_us >= STUCK_US ? span_us : 0;
}

static void write_listener(struct tracker *tracker, struct socket *socket, int64_t now_us)
{
    struct record record;
    struct event *event = &record.event;

    record_init_sample(&record, socket, now_us);
    TCP_SET(&event->tcp, state, STATE_LISTEN);
    EVENT_SET(event, accept_queue, queue_of(socket)->length);
    EVENT_SET(event, backlog, queue_of(socket)->limit);
    if (queue_of(socket)->has_drops)
        EVENT_SET(event, drops, drops_gained(socket));
    if (stuck_us(socket) > 0) {
        EVENT_SET(event, dur_us, stuck_us(socket));
        queue_of(socket)->shown_us = socket->read_us;
    }
    event_emit(&tracker->sink, event);
    tracker->samples++;
}

void queues_take_listener(struct tracker *tracker, struct socket *socket,
                          const struct reading *reading, bool sees_accepts, int64_t now_us)
{
    struct queue_state *queue = make_queue(socket);
    /* For a listener, the kernel puts the queue's length and limit in these two fields. */
    uint32_t length = (uint32_t)tcp_info_field(&reading->info, TCP_FIELD_unacked, 0);
    /* A process that is not traced may share the listener, and accept unseen. */
    bool has_moved =
        length < queue->length || (!sees_accepts && tracker->connections != queue->connections);

    if (length == 0 || has_moved || socket->extras->waiting_us == 0) {
        socket->extras->waiting_us = length > 0 ? now_us : 0;
        queue->shown_us = 0;
    }
    queue->length = length;
    queue->limit = (uint32_t)tcp_info_field(&reading->info, TCP_FIELD_sacked, 0);
    queue->connections = tracker->connections;
    if (note_drops(socket, reading) || (stuck_us(socket) > 0 && queue->shown_us == 0))
        write_listener(tracker, socket, now_us);
}

static void write_udp(struct tracker *tracker, struct socket *socket, int64_t now_us)
{
    struct record record;

    record_init_sample(&record, socket, now_us);
    EVENT_SET(&record.event, drops, drops_gained(socket));
    EVENT_SET(&record.event, size, queue_of(socket)->limit);
    queue_of(socket)->drops_shown = drops_gained(socket);
    event_emit(&tracker->sink, &record.event);
    tracker->samples++;
}

void queues_take_udp(struct tracker *tracker, struct socket *socket, const struct reading *reading,
                     bool sweep, int64_t now_us)
{
    if (!reading->has_drops)
        return;
    make_queue(socket)->limit = reading->receive_buffer;
    note_drops(socket, reading);
    if (sweep && drops_gained(socket) != queue_of(socket)->drops_shown)
        write_udp(tracker, socket, now_us);
}

void queues_end(struct tracker *tracker, struct socket *socket, int64_t now_us)
{
    if (!queue_of(socket) || !tracker_shows_closes(tracker))
        return;
    if (socket->facts.proto == PROTO_UDP && drops_gained(socket) > 0)
        write_udp(tracker, socket, now_us);
    else if (socket->facts.listening && stuck_us(socket) > 0 &&
             queue_of(socket)->shown_us != socket->read_us)
        write_listener(tracker, socket, now_us);
}
