"""Connections that begin, carry data and end in the less usual ways."""

import ctypes
import errno
import os
import select
import socket
import struct
import tempfile

from support import connect, libc, listen, port_of, ready, receive, run_scenario, say, tcp_pair
from support import wait_for_test
from truth import ends

IPPROTO_MPTCP = 262
TCP_FASTOPEN_CONNECT = 30
TCPI_OPT_SYN_DATA = 32
SO_ZEROCOPY = 60
MSG_ZEROCOPY = 0x4000000
SYS_IO_URING_SETUP = 425
PR_SET_DUMPABLE = 4


def wait_for(sock, events):
    poller = select.poll()
    poller.register(sock, events)
    poller.poll()


def error_of(call):
    try:
        call()
    except OSError as error:
        return errno.errorcode[error.errno]


def say_hello(client, server):
    say(client=ends(client.fileno()))
    client.send(b"hello")
    receive(server, 5)
    client.close()


def plain():
    ready()
    say_hello(*tcp_pair())


def opened_early():
    pair = tcp_pair()
    ready()
    say_hello(*pair)


def not_dumpable():
    old = tcp_pair()[0]
    fd = old.fileno()
    old.send(b"old")
    libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    client, server = tcp_pair()
    os.dup2(client.fileno(), fd)
    say(client=ends(fd))
    old.send(b"hello")


def bound_first(address):
    listener, client = listen(), socket.socket()
    client.bind((address, 0))
    error_of(lambda: client.recv(1))
    client.connect(listener.getsockname())
    say_hello(client, listener.accept()[0])


def connected_again():
    """One socket is refused, then connects, is disconnected, and connects elsewhere."""
    client, refuser = socket.socket(), socket.socket()
    refuser.bind(("127.0.0.1", 0))
    assert error_of(lambda: client.connect(refuser.getsockname())) == "ECONNREFUSED"
    for name in ("first", "second"):
        listener = listen()
        client.connect(listener.getsockname())
        say(**{name: ends(client.fileno())})
        client.send(name.encode())
        assert libc.connect(client.fileno(), bytes(16), 16) == 0


def refused(port):
    """The calls between the refusal and the question give a tracer the chance to eat the error."""
    client = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    client.connect_ex(("127.0.0.1", int(port)))
    wait_for(client, select.POLLERR)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    os.read(client.fileno(), 0)
    say(error=errno.errorcode.get(client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)))


def reset():
    """The listener stays, as a careless lookup of a reset connection finds that instead."""
    listener = listen()
    client = connect(*listener.getsockname())
    server = listener.accept()[0]
    say(server=ends(server.fileno()))
    server.send(b"hello")
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()
    wait_for(server, select.POLLERR)
    os.read(server.fileno(), 0)
    say(error=error_of(lambda: server.recv(1)))
    server.close()


def reset_before_accept():
    listener = listen()
    client = connect(*listener.getsockname())
    say(client=ends(client.fileno()))
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    wait_for(listener, select.POLLIN)
    client.close()
    server = listener.accept()[0]
    say(error=error_of(lambda: server.recv(1)))


def close_when_told(port):
    client = connect("127.0.0.1", int(port))
    ready()
    client.send(b"hello")
    client.close()
    wait_for_test()


def fast_open(way):
    """The first connection fetches the cookie that lets the second put data in its SYN."""
    listener = listen()
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_FASTOPEN, 5)
    for name in ("first", "second"):
        client = socket.socket()
        if way == "sendto":
            client.sendto(b"hello", socket.MSG_FASTOPEN, listener.getsockname())
        else:
            client.setsockopt(socket.IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1)
            client.connect(listener.getsockname())
            client.send(b"hello")
        receive(server := listener.accept()[0], 5)
        server.send(b"hi")
        receive(client, 2)
        options = client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 8)[5]
        say(**{name: ends(client.fileno())}, data_in_syn=bool(options & TCPI_OPT_SYN_DATA))
        client.close()


def multipath(client_protocol):
    listener = socket.socket(proto=IPPROTO_MPTCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    client = socket.socket(proto=IPPROTO_MPTCP if client_protocol == "mptcp" else 0)
    client.connect(listener.getsockname())
    say_hello(client, listener.accept()[0])


def io_uring(when):
    if when == "after":
        ready()
    for _ in range(2):
        assert libc.syscall(SYS_IO_URING_SETUP, 4, ctypes.create_string_buffer(120)) >= 0
    if when == "before":
        ready()
    say_hello(*tcp_pair())


def other_families():
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK) as netlink:
        assert error_of(lambda: netlink.recv(1)) == "EAGAIN"


def odd_flags():
    """Says the bytes that each receive took from the socket, in order."""
    client, server = tcp_pair()
    client.setsockopt(socket.SOL_SOCKET, SO_ZEROCOPY, 1)
    client.send(bytes(100), MSG_ZEROCOPY)
    server.recv(100, socket.MSG_PEEK | socket.MSG_WAITALL)
    server.recvmsg(100, 0, socket.MSG_PEEK)
    server.recv(30, socket.MSG_TRUNC)
    assert len(server.recv(1000)) == 70
    wait_for(client, select.POLLERR)
    client.recvmsg(100, 100, socket.MSG_ERRQUEUE)
    client.send(b"!", socket.MSG_OOB)
    wait_for(server, select.POLLPRI)
    server.recv(1, socket.MSG_OOB)

    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    udp.sendto(bytes(50), udp.getsockname())
    assert libc.recv(udp.fileno(), ctypes.create_string_buffer(8), 8, socket.MSG_TRUNC) == 50
    say(server=port_of(server), taken=[0, 0, 30, 70, 0, 1, 8])


def send_two_messages(sock, data):
    vector = (ctypes.c_size_t * 2)(ctypes.cast(data, ctypes.c_void_p).value, len(data))
    header = struct.pack("PIPNPNi4xI4x", 0, 0, ctypes.addressof(vector), 1, 0, 0, 0, 0)
    assert libc.sendmmsg(sock.fileno(), ctypes.create_string_buffer(header * 2), 2, 0) > 0


def short_sends():
    """Each call offers far more than fits. The other end counts what came."""
    data = bytes(1 << 20)
    with tempfile.TemporaryFile() as file:
        file.truncate(len(data))
        for name, send in {
            "write": lambda sock: os.write(sock.fileno(), data),
            "writev": lambda sock: os.writev(sock.fileno(), [b"head", data]),
            "sendmsg": lambda sock: sock.sendmsg([b"head", data]),
            "sendmmsg": lambda sock: send_two_messages(sock, data),
            "sendfile": lambda sock: os.sendfile(sock.fileno(), file.fileno(), 0, len(data)),
        }.items():
            client, server = tcp_pair()
            client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32768)
            client.setblocking(False)
            send(client)
            client.close()
            arrived = len(receive(server, 2 * len(data)))
            assert 0 < arrived < len(data)
            say(**{name: arrived})


def named(hexadecimal, folder):
    """Uses the same bytes as its name, a Unix path, an abstract name and the payload."""
    name = bytes.fromhex(hexadecimal)
    with open("/proc/self/comm", "wb") as comm:
        comm.write(name)
    os.chdir(folder)
    for address in (name, b"\0%d\0" % os.getpid() + name):
        sock = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        sock.bind(address)
        sock.sendto(name, address)
        sock.close()
    client, server = tcp_pair()
    client.send(name)


run_scenario(globals())
