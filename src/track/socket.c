#include "track/socket.h"

#include <stdlib.h>

struct socket *socket_create(socket_key key)
{
    struct socket *socket = xcalloc(1, sizeof *socket);

    socket->key = key;
    return socket;
}

static void destroy_extras(struct socket_extras *extras)
{
    struct shown_call *shown = extras->shown_calls;

    HASH_CLEAR(hh, extras->shown_calls);
    for (struct shown_call *next = NULL; shown; shown = next) {
        next = shown->hh.next;
        free(shown);
    }
    free(extras->path);
    free(extras->queue);
    free(extras);
}

void socket_destroy(struct socket *socket)
{
    if (socket->extras)
        destroy_extras(socket->extras);
    connection_reset(&socket->connection);
    user_release(socket->last_user);
    free(socket);
}

struct socket_extras *socket_make_extras(struct socket *socket)
{
    if (!socket->extras)
        socket->extras = xcalloc(1, sizeof *socket->extras);
    return socket->extras;
}

void socket_set_timeout(struct socket *socket, enum direction direction, int64_t timeout_us)
{
    if (direction == DIRECTION_IN)
        socket->knows_receive_timeout = timeout_us >= 0;
    else
        socket->knows_send_timeout = timeout_us >= 0;
    if (timeout_us > 0 || socket->extras)
        socket_make_extras(socket)->timeouts_us[direction] = timeout_us;
}

void socket_get_facts(const struct socket *socket, struct socket_facts *facts)
{
    const struct kept_facts *kept = &socket->facts;
    const struct socket_extras *extras = socket_extras(socket);

    facts->support = kept->support;
    facts->proto = kept->proto;
    facts->type = kept->type;
    facts->version = kept->version;
    facts->listening = kept->listening;
    facts->local = kept->local;
    facts->remote = kept->remote;
    facts->interface = kept->interface;
    facts->peer_inode = extras->peer_inode;
    facts->path_owner = kept->path_owner;
    facts->path.length = 0;
    if (extras->path)
        facts->path = *extras->path;
}

void socket_learn(struct socket *socket, const struct socket_facts *facts)
{
    struct kept_facts *kept = &socket->facts;

    kept->support = facts->support;
    kept->proto = facts->proto;
    kept->type = facts->type;
    kept->version = facts->version;
    kept->listening = facts->listening;
    kept->interface = facts->interface;
    kept->local = facts->local;
    if (!facts_forget_peer(facts))
        kept->remote = facts->remote;
    if (facts->peer_inode != 0)
        socket_make_extras(socket)->peer_inode = facts->peer_inode;
    if (facts->path.length == 0)
        return;

    struct socket_extras *extras = socket_make_extras(socket);
    if (!extras->path)
        extras->path = xcalloc(1, sizeof *extras->path);
    *extras->path = facts->path;
    kept->path_owner = facts->path_owner;
}

void socket_set_facts(struct socket *socket, const struct socket_facts *facts)
{
    if (socket->extras) {
        free(socket->extras->path);
        socket->extras->path = NULL;
        socket->extras->peer_inode = 0;
    }
    socket->facts = (struct kept_facts){0};
    socket_learn(socket, facts);
}
