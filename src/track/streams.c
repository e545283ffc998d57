#include "track/streams.h"

static int64_t *total_of(struct socket *socket, enum direction direction)
{
    return direction == DIRECTION_OUT ? &socket->connection.tx_bytes : &socket->connection.rx_bytes;
}

/* The caller has set the piece's who, direction, times, peer, length and data. */
static void deliver(struct tracker *tracker, struct socket *socket, struct piece *piece)
{
    bool is_stream = socket->facts.type == SOCKTYPE_STREAM;
    int64_t *total = total_of(socket, piece->direction);
    uint16_t *told = &socket->losses_told[piece->direction];

    piece->flow.proto = socket->facts.proto;
    piece->flow.type = socket->facts.type;
    piece->flow.decoder = socket->decoder;
    piece->offset = is_stream ? (uint64_t)*total : 0;
    *total += piece->is_plaintext ? 0 : (int64_t)piece->length;

    enum decoder_id decoder = decoder_choose(&tracker->decoders.config, &piece->flow).decoder;
    /* A socket has room for the state of one decoder. */
    if (decoder == DECODER_NONE || (socket->decoder != DECODER_NONE && decoder != socket->decoder))
        return;
    piece->socket = socket->key;
    piece->namespace = tracker_namespace_of(tracker, piece->who);
    piece->has_role = role_of(socket, &piece->role);
    piece->follows_loss = *told != tracker->losses;
    piece->has_session = socket_extras(socket)->tls != NULL;
    piece->is_partial = !socket->born_in_trace;
    *told = tracker->losses;
    socket->decoder = decoder;
    decoders_take(&tracker->decoders, decoder, &socket_make_extras(socket)->decoder_state, piece);
}

void streams_take_call(struct tracker *tracker, struct socket *socket,
                       const struct socket_call *call)
{
    enum direction direction = call->class == CLASS_SEND ? DIRECTION_OUT : DIRECTION_IN;
    int64_t uncaptured = MAX(call->details.bytes, 0);

    if (call->details.bytes == UNKNOWN_SIZE && call->result > 0)
        streams_note_loss(tracker, socket);
    if (call->message_count == 0 && socket->decoder == DECODER_NONE) {
        *total_of(socket, direction) += uncaptured;
        return;
    }

    struct piece piece = {.who = call->who,
                          .direction = direction,
                          .start_us = socket_call_began(call),
                          .end_us = call->end_us};
    for (size_t i = 0; i < call->message_count; i++) {
        piece.flow.peer = call->messages[i].peer;
        piece.data = call->messages[i].data;
        piece.length = MAX(call->messages[i].length, piece.data.length);
        uncaptured -= (int64_t)piece.length;
        deliver(tracker, socket, &piece);
    }
    if (uncaptured > 0 && socket->facts.type == SOCKTYPE_STREAM) {
        piece.flow.peer = socket->facts.remote;
        piece.data = (struct bytes){0};
        piece.length = (uint64_t)uncaptured;
        deliver(tracker, socket, &piece);
    }
}

bool streams_hold_requests(const struct tracker *tracker, const struct socket *socket)
{
    struct flow flow = {socket->facts.proto, socket->facts.type, socket->facts.remote,
                        socket->decoder};

    return tracker->decoders.config.requests &&
           decoder_choose(&tracker->decoders.config, &flow).decoder == DECODER_requests;
}

void streams_take_bytes(struct tracker *tracker, struct socket *socket,
                        const struct observation *observation)
{
    /* With no call's record to carry the news, the requests in these bytes are lost. */
    if (streams_hold_requests(tracker, socket)) {
        *total_of(socket, observation->moved.direction) += (int64_t)observation->moved.length;
        streams_note_loss(tracker, socket);
        return;
    }
    deliver(tracker, socket,
            &(struct piece){
                .who = observation->who ? observation->who : socket_user(socket),
                .flow.peer = socket->facts.remote,
                .direction = observation->moved.direction,
                .start_us = observation->time_us,
                .end_us = observation->time_us,
                .length = MAX(observation->moved.length, observation->moved.data.length),
                .data = observation->moved.data,
            });
}

void streams_take_plaintext(struct tracker *tracker, struct socket *socket, struct piece *piece)
{
    piece->flow.peer = socket->facts.remote;
    piece->is_plaintext = true;
    if (socket_is_shown(socket) && streams_hold_requests(tracker, socket))
        deliver(tracker, socket, piece);
}

void streams_note_loss(struct tracker *tracker, struct socket *socket)
{
    if (!socket) {
        tracker->losses++;
        return;
    }
    socket->losses_told[DIRECTION_IN] = (uint16_t)(tracker->losses - 1);
    socket->losses_told[DIRECTION_OUT] = (uint16_t)(tracker->losses - 1);
}

void streams_close(struct tracker *tracker, struct socket *socket)
{
    if (socket->decoder == DECODER_NONE)
        return;
    decoders_close(&tracker->decoders, socket->decoder, socket->extras->decoder_state, socket->key,
                   tracker->sockets.now_us);
    socket->decoder = DECODER_NONE;
    socket->extras->decoder_state = NULL;
}
