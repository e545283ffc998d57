"""Asks a name server in every way that a socket allows. The server is this program's own.

It is on a free loopback port, and answers every question with 127.0.0.1.
"""

import ctypes
import os
import socket
import struct

import support

ANSWER = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1"
ROOM = 512


def query(name):
    return b"\0\7\1\0\0\1\0\0\0\0\0\0" + bytes([len(name)]) + name.encode() + b"\0\0\1\0\1"


def response(question):
    return question[:2] + b"\x81\x80\0\1\0\1" + question[8:] + ANSWER


def framed(message):
    return struct.pack("!H", len(message)) + message


def move_one_of_many(call, sock, data, *timeout):
    """sendmmsg or recvmmsg, which Python lacks."""
    vector = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(data), len(data)))
    header = struct.pack("PIPNPNi0PI0P", 0, 0, ctypes.addressof(vector), 1, 0, 0, 0, 0)
    assert call(sock.fileno(), ctypes.create_string_buffer(header), 1, 0, *timeout) == 1


SENDS = {
    "send": lambda sock, data: sock.send(data),
    "sendto": lambda sock, data: sock.sendto(data, sock.getpeername()),
    "sendmsg": lambda sock, data: sock.sendmsg([data[:1], data[1:]]),
    "sendmmsg": lambda sock, data: move_one_of_many(
        support.libc.sendmmsg, sock, ctypes.create_string_buffer(data, len(data))
    ),
    "write": lambda sock, data: os.write(sock.fileno(), data),
    "writev": lambda sock, data: os.writev(sock.fileno(), [data[:15], data[15:]]),
    "pwritev2": lambda sock, data: os.pwritev(sock.fileno(), [data], -1, os.RWF_NOWAIT),
}

RECEIVES = {
    "recv": lambda sock: sock.recv(ROOM),
    "recvfrom": lambda sock: sock.recvfrom(ROOM),
    "recvmsg": lambda sock: sock.recvmsg_into([bytearray(5), bytearray(ROOM)]),
    "recvmmsg": lambda sock: move_one_of_many(
        support.libc.recvmmsg, sock, ctypes.create_string_buffer(ROOM), None
    ),
    "read": lambda sock: os.read(sock.fileno(), ROOM),
    "readv": lambda sock: os.readv(sock.fileno(), [bytearray(5), bytearray(ROOM)]),
    "preadv2": lambda sock: os.preadv(sock.fileno(), [bytearray(ROOM)], -1, os.RWF_HIPRI),
    "peek": lambda sock: (sock.recv(20, socket.MSG_PEEK), sock.recv(ROOM)),
}

PAIRS = [(send, "recv") for send in SENDS] + [("send", receive) for receive in list(RECEIVES)[1:]]


def answer_datagram(server):
    question, client = server.recvfrom(ROOM)
    server.sendto(response(question), client)


def ask_by_udp(server):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        for name in ["recv", "recvfrom", "recvmsg", "recvmmsg", "peek"]:
            client.sendto(query(f"unconnected-{name}"), server.getsockname())
            answer_datagram(server)
            RECEIVES[name](client)
            yield f"unconnected-{name}"

        client.connect(server.getsockname())
        for send, receive in PAIRS:
            SENDS[send](client, query(f"udp-{send}-{receive}"))
            answer_datagram(server)
            RECEIVES[receive](client)
            yield f"udp-{send}-{receive}"


def ask_by_tcp(listener):
    with support.connect(*listener.getsockname()) as client, listener.accept()[0] as server:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for send, receive in PAIRS:
            question = query(f"tcp-{send}-{receive}")
            SENDS[send](client, framed(question)[:1])
            SENDS[send](client, framed(question)[1:])
            support.receive(server, len(framed(question)))
            server.send(framed(response(question)))
            client.recv(1)
            RECEIVES[receive](client)
            yield f"tcp-{send}-{receive}"


def serve_on_one_port():
    while True:
        listener, server = support.listen(), socket.socket(type=socket.SOCK_DGRAM)
        try:
            server.bind(listener.getsockname())
            return listener, server
        except OSError:
            continue


listener, server = serve_on_one_port()
support.ready(port=support.port_of(listener))
support.say(names=[*ask_by_udp(server), *ask_by_tcp(listener)])

# A lookup that gets no answer must be reported while the program is idle.
with socket.socket(type=socket.SOCK_DGRAM) as client:
    client.sendto(query("ignored"), server.getsockname())
support.wait_for_test()
