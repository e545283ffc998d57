"""Connections that stay as they are until the test says so, for an engine that samples."""

import os
import socket

from support import connect, listen, port_of, ready, receive, run_scenario, say, tcp_pair
from support import wait_for_test


def exchanges(address="127.0.0.1"):
    """Each line from the test makes one exchange, except "hang up", which closes the server."""
    client, server = tcp_pair(address)
    say(pid=os.getpid(), client=port_of(client), server=port_of(server))
    while line := wait_for_test():
        if line == "hang up\n":
            server.close()
            continue
        client.sendall(b"q" * 100)
        receive(server, 100)
        server.sendall(b"a" * 3000)
        receive(client, 3000)


def many(count):
    """Holds that many connections, then swaps the first for a new one."""
    pairs = [tcp_pair() for _ in range(int(count))]
    ready(first=port_of(pairs[0][0]))
    for end in pairs[0]:
        end.close()
    pairs[0] = tcp_pair()
    ready(new=port_of(pairs[0][0]))


def daemon():
    if os.fork() or os.fork():
        os._exit(0)
    exchanges()


def overflow():
    listener = listen()
    listener.listen(0)
    first = connect("127.0.0.1", port_of(listener))
    ready(port=port_of(listener), first=port_of(first))
    second = socket.socket()
    second.setblocking(False)
    second.connect_ex(listener.getsockname())
    wait_for_test()


run_scenario(globals())
