#include "track/records.h"

#include "track/role.h"

#include <stdio.h>

void record_init(struct record *record, enum event_type type, int64_t ts_us,
                 const struct actor *who)
{
    record->event = (struct event){.type = type, .ts_us = ts_us};
    event_set_actor(&record->event, who);
}

void record_set_path(struct record *record, const struct unix_name *path)
{
    if (path->length == 0)
        return;
    text_from_bytes(record->path, sizeof record->path, path->bytes, path->length);
    EVENT_SET(&record->event, path, record->path);
}

static void set_unix_socket(struct record *record, const struct socket *socket,
                            const struct socket_name *peer)
{
    const struct socket_extras *extras = socket_extras(socket);
    const struct unix_name *path = extras->path;

    if (!path && peer)
        path = &peer->path;
    EVENT_SET(&record->event, socktype, socket->facts.type);
    if (socket_inode(socket) != 0)
        EVENT_SET(&record->event, inode, (int64_t)socket_inode(socket));
    if (extras->peer_inode != 0)
        EVENT_SET(&record->event, peer_inode, (int64_t)extras->peer_inode);
    if (path)
        record_set_path(record, path);
}

static void set_inet_socket(struct event *event, const struct socket *socket,
                            const struct socket_name *peer)
{
    const struct endpoint *local = &socket->facts.local;
    const struct endpoint *remote = &socket->facts.remote;

    if (peer && peer->endpoint.port != 0)
        remote = &peer->endpoint;
    /* After a failed connect, the kernel keeps the port but forgets the address. */
    bool forgotten =
        socket_is_tcp(socket) && remote->port != 0 && ip_address_is_wildcard(&local->address);
    if (local->port != 0 && !forgotten) {
        EVENT_SET(event, laddr, local->address);
        EVENT_SET(event, lport, local->port);
    }
    if (remote->port != 0) {
        EVENT_SET(event, raddr, remote->address);
        EVENT_SET(event, rport, remote->port);
    }
    if (local->port == 0 && remote->port == 0 && socket_inode(socket) != 0)
        EVENT_SET(event, inode, (int64_t)socket_inode(socket));
}

void record_set_socket(struct record *record, const struct socket *socket,
                       const struct socket_name *peer)
{
    struct event *event = &record->event;
    const struct connection *connection = &socket->connection;

    EVENT_SET(event, proto, socket->facts.proto);
    if (socket->facts.proto == PROTO_UNIX)
        set_unix_socket(record, socket, peer);
    else
        set_inet_socket(event, socket, peer);
    if (connection->phase != PHASE_NONE)
        EVENT_SET(event, conn, connection->number);
    if (connection->host)
        EVENT_SET(event, host, connection->host);
}

void record_set_role(struct record *record, const struct socket *socket)
{
    enum role role = ROLE_CLIENT;

    if (role_of(socket, &role))
        EVENT_SET(&record->event, role, role);
}

void record_init_sample(struct record *record, const struct socket *socket, int64_t now_us)
{
    record_init(record, EVENT_SAMPLE, now_us, socket_user(socket));
    record_set_socket(record, socket, NULL);
    EVENT_SET(&record->event, fd, socket->last_fd);
    record_set_role(record, socket);
}

void record_set_call(struct record *record, const struct socket_call *call)
{
    struct event *event = &record->event;

    event->call = call->id;
    EVENT_SET(event, name, call_table[call->id].name);
    EVENT_SET(event, op, call->class);
    if (call->fd >= 0)
        EVENT_SET(event, fd, call->fd);
    if (call->start_us != 0)
        EVENT_SET(event, dur_us, call->end_us - call->start_us);
    if (call->stack.count > 0)
        EVENT_SET(event, stack, call->stack);
}

static const char *option_text(struct record *record, const struct socket_call *call)
{
    const struct socket_option *option = &call->details.option;

    if (call_table[call->id].shape == SHAPE_SHUTDOWN)
        return shutdown_name(call->details.how);
    if (call_table[call->id].shape != SHAPE_OPTION)
        return NULL;

    const char *name = socket_option_name(option);
    if (name)
        return name;
    (void)snprintf(record->option, sizeof record->option, "%d/%d", option->level, option->name);
    return record->option;
}

static void set_option_value(struct record *record, const struct socket_option *option)
{
    if (socket_option_is_number(option))
        EVENT_SET(&record->event, value, option->value);
    if (option->word[0] == '\0')
        return;
    text_from_bytes(record->option_word, sizeof record->option_word, option->word,
                    strnlen(option->word, sizeof option->word));
    EVENT_SET(&record->event, arg, record->option_word);
}

void record_set_outcome(struct record *record, const struct socket_call *call)
{
    struct event *event = &record->event;
    const char *option = option_text(record, call);

    EVENT_SET(event, ret, MAX(call->result, -1));
    if (call->result < 0)
        EVENT_SET(event, error, (int)-call->result);
    if (call->details.size != UNKNOWN_SIZE)
        EVENT_SET(event, size, call->details.size);
    if (call->details.bytes != UNKNOWN_SIZE)
        EVENT_SET(event, bytes, call->details.bytes);
    if (option)
        EVENT_SET(event, option, option);
    if (call_table[call->id].shape == SHAPE_OPTION)
        set_option_value(record, &call->details.option);
    if (call->times.cpu_us > 0)
        EVENT_SET(event, cpu_us, call->times.cpu_us);
    if (call->times.runq_us > 0)
        EVENT_SET(event, runq_us, call->times.runq_us);
    if (call->times.polled_us > 0)
        EVENT_SET(event, polled_us, call->times.polled_us);
    if (call->payload.length > 0)
        EVENT_SET(event, data, call->payload);
    if (call->class == CLASS_SEND && call->reading.nodelay == TRI_YES)
        EVENT_SET(event, nodelay, true);
}
