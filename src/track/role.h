/* Whether a socket is the client or the server of a connection whose beginning was missed. */
#pragma once

#include "track/socket.h"

/* The ports on which the targets listen now, by network namespace. A zeroed one is empty. */
struct listeners {
    struct listening_port *by_port;
};

void listeners_deinit(struct listeners *listeners);

/* Counts the TCP socket in or out. It must be counted out before it is freed. */
void listeners_update(struct listeners *listeners, struct socket *socket, bool listens);

/* These return false unless the evidence is plain. */
bool role_from_ports(const struct listeners *listeners, const struct socket *socket,
                     enum role *role);
bool role_from_totals(const struct connection *connection, enum role *role);

/*
 * The role that the socket was seen or found to have; for a Unix stream, failing that, its path's.
 */
bool role_of(const struct socket *socket, enum role *role);
