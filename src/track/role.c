#include "track/role.h"

#include <stdlib.h>

#define USUAL_FIRST_EPHEMERAL 32768

struct listening_port {
    struct port_key {
        uint64_t namespace;
        uint64_t port;
    } key;
    unsigned sockets;
    UT_hash_handle hh;
};

static struct port_key key_of(const struct socket *socket)
{
    return (struct port_key){socket->search.namespace, socket->facts.local.port};
}

static struct listening_port *find_port(const struct listeners *listeners, struct port_key key)
{
    struct listening_port *port = NULL;

    HASH_FIND(hh, listeners->by_port, &key, sizeof key, port);
    return port;
}

void listeners_deinit(struct listeners *listeners)
{
    struct listening_port *port = listeners->by_port;

    HASH_CLEAR(hh, listeners->by_port);
    for (struct listening_port *next = NULL; port; port = next) {
        next = port->hh.next;
        free(port);
    }
}

static struct listening_port *take_port(struct listeners *listeners, struct port_key key)
{
    struct listening_port *port = find_port(listeners, key);

    if (!port) {
        port = xcalloc(1, sizeof *port);
        port->key = key;
        HASH_ADD(hh, listeners->by_port, key, sizeof key, port);
    }
    port->sockets++;
    return port;
}

void listeners_update(struct listeners *listeners, struct socket *socket, bool listens)
{
    struct listening_port *before = socket_extras(socket)->port;

    if (listens || before)
        socket_make_extras(socket)->port = listens ? take_port(listeners, key_of(socket)) : NULL;
    if (before && --before->sockets == 0) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every port is in the table. */
        HASH_DEL(listeners->by_port, before);
        free(before);
    }
}

static bool is_ephemeral(const struct socket *socket, uint16_t port)
{
    return port != 0 && port >= socket->search.ephemeral.first &&
           port <= socket->search.ephemeral.last;
}

static bool is_usually_ephemeral(uint16_t port)
{
    return port >= USUAL_FIRST_EPHEMERAL;
}

bool role_from_ports(const struct listeners *listeners, const struct socket *socket,
                     enum role *role)
{
    enum tristate has_listener = socket->search.port_has_listener;

    if (has_listener == TRI_YES || find_port(listeners, key_of(socket))) {
        *role = ROLE_SERVER;
        return true;
    }
    *role = ROLE_CLIENT;
    /* A namespace's range cannot be read from outside, so the usual one stands in for it. */
    if (socket->search.ephemeral.last == 0)
        return has_listener == TRI_NO && (is_usually_ephemeral(socket->facts.local.port) ||
                                          !is_usually_ephemeral(socket->facts.remote.port));
    return is_ephemeral(socket, socket->facts.local.port) &&
           (has_listener == TRI_NO || !is_ephemeral(socket, socket->facts.remote.port));
}

/* With nothing in flight, a client has had one byte more acknowledged than it sent: its SYN. */
bool role_from_totals(const struct connection *connection, enum role *role)
{
    const struct kept_info *info = &connection->last_info;
    int64_t acked = KEPT_FIELD(info, bytes_acked, -1);
    int64_t sent = KEPT_FIELD(info, bytes_sent, -1);

    *role = acked > sent ? ROLE_CLIENT : ROLE_SERVER;
    return !connection->shut_down && connection->phase == PHASE_OPEN &&
           KEPT_FIELD(info, unacked, -1) == 0 && KEPT_FIELD(info, retrans, -1) == 0 && sent >= 0 &&
           (acked == sent || acked - 1 == sent);
}

/* An accepted Unix socket has its listener's path, which its client has only as its peer's. */
bool role_of(const struct socket *socket, enum role *role)
{
    const struct kept_facts *facts = &socket->facts;

    *role = socket->connection.role;
    if (socket->connection.has_role)
        return true;
    if (!socket_extras(socket)->path || facts->type == SOCKTYPE_DGRAM || facts->listening ||
        socket->born_in_trace)
        return false;
    *role = facts->path_owner == PATH_OWN ? ROLE_SERVER : ROLE_CLIENT;
    return facts->path_owner == PATH_OWN || facts->path_owner == PATH_PEERS;
}
