"""One short run that gives every kind of record. It is its own DNS server, on loopback."""

import socket
import struct
import sys
import threading
import time

from support import connect, listen, port_of, receive, wait_for_test

QUESTION = b"\3api\7example\4test\0" + struct.pack("!HH", 1, 1)
ANSWER = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton("127.0.0.1")
OPEN_LOOKUPS_MAX = 1024
SLOW_DNS_SECONDS = 0.12


def look_up(port):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", port))
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.connect(server.getsockname())
            client.send(struct.pack("!6H", 7, 0x0100, 1, 0, 0, 0) + QUESTION)
            asker = server.recvfrom(512)[1]
            time.sleep(SLOW_DNS_SECONDS)
            server.sendto(struct.pack("!6H", 7, 0x8180, 1, 1, 0, 0) + QUESTION + ANSWER, asker)
            client.recv(512)


def lose_a_lookup(port):
    """Leaves one more unanswered than tcptrace keeps track of."""
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.bind(("127.0.0.2", 0))
        for number in range(OPEN_LOOKUPS_MAX + 1):
            question = b"\4%04d\5flood\4test\0" % number + struct.pack("!HH", 1, 1)
            query = struct.pack("!6H", number, 0x0100, 1, 0, 0, 0) + question
            client.sendto(query, ("127.0.0.2", port))


def converse(address, wait):
    """The last reply is held back until wait() returns."""
    with listen(address) as listener, connect(address, port_of(listener)) as client:
        with listener.accept()[0] as server:
            for _ in range(2):
                client.sendall(b'=1+1,"\xff\n')
                receive(server, 8)
                server.sendall(b"ok")
                receive(client, 2)
            reader = threading.Thread(target=client.recv, args=[1])
            reader.start()
            wait()
            server.sendall(b"!")
            reader.join()


def main(dns_port, refusing_port):
    socket.getaddrinfo("127.0.0.1", 80, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    look_up(dns_port)
    # A sweep samples the end that is left in CLOSE_WAIT.
    with listen("127.0.0.1") as listener, connect("127.0.0.1", port_of(listener)):
        listener.accept()[0].close()
        converse("127.0.0.1", wait_for_test)
    converse("::1", lambda: None)
    with socket.socket() as refused:
        refused.connect_ex(("127.0.0.1", refusing_port))
    left, right = socket.socketpair()
    with left, right:
        left.send(b"x")
    lose_a_lookup(dns_port)


main(*map(int, sys.argv[1:]))
