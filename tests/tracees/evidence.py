"""Programs that wait, hang and run short of things, for the records that the diagnosis rests on."""

import contextlib
import fcntl
import os
import pathlib
import re
import resource
import select
import socket
import struct
import subprocess
import threading
import time

from support import connect, listen, port_of, ready, run_scenario, say, tcp_pair, wait_for_test


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread.native_id


def wait_until_asleep(tids):
    """A thread that waits for the interpreter's lock sleeps too, but keeps being switched to."""

    def look():
        texts = [pathlib.Path(f"/proc/self/task/{tid}/status").read_text() for tid in tids]
        return [re.findall(r"(?:State|ctxt_switches):\s+(\w+)", text) for text in texts]

    before, now = None, look()
    while now != before or any(state != "S" for state, *_ in now):
        time.sleep(0.15)
        before, now = now, look()


def unix_pair(name):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(name)
    listener.listen()
    client = socket.socket(socket.AF_UNIX)
    client.connect(name)
    return client, listener.accept()[0]


def old_connections():
    with listen() as listener:
        ends = [connect("127.0.0.1", port_of(listener)), listener.accept()[0]]
        ends += [*unix_pair("old.sock"), *socket.socketpair()]
        ready(fds=[end.fileno() for end in ends])
        for end in ends:
            end.send(b"x")


def new_connections():
    ends = [*tcp_pair(), *unix_pair("new.sock"), *socket.socketpair()]
    say(fds=[end.fileno() for end in ends])
    for end in ends:
        end.send(b"x")


def spend_time():
    client, _server = tcp_pair()
    client.send(b"1")
    until = time.thread_time() + 0.1
    while time.thread_time() < until:
        pass
    client.send(b"22")
    select.select([client], [], [], 0.1)
    client.send(b"333")
    select.select([], [], [], 0.1)
    client.send(b"4444")


def poll_then_send():
    client, _server = tcp_pair()
    poller = select.poll()
    poller.register(0)
    say(pid=os.getpid())
    poller.poll(60000)
    client.send(b"x")


def hang():
    listener = listen()
    pairs = [(connect("127.0.0.1", port_of(listener)), listener.accept()[0]) for _ in range(12)]
    client, server = pairs[-1]
    client.send(b"request")
    poller, epoll, lock = select.poll(), select.epoll(), threading.Lock()
    for end, _ in pairs:
        poller.register(end, select.POLLIN)
        epoll.register(end, select.EPOLLIN)
    holder, waiter = open("lock", "w"), open("lock", "w")
    fcntl.flock(holder, fcntl.LOCK_EX)
    lock.acquire()
    threads = dict(
        recv=start(client.recv, 1),
        poll=start(poller.poll, 600000),
        epoll=start(epoll.poll),
        select=start(select.select, [end for end, _ in pairs], [], []),
        flock=start(fcntl.flock, waiter, fcntl.LOCK_EX),
    )
    wait_until_asleep([*threads.values(), *(start(lock.acquire) for _ in range(20))])
    ready(client=client.fileno(), server=server.fileno(), **threads)


def long_calls():
    """One thread sleeps in its call. The other's call computes gigabytes of random bytes."""
    source = os.open("/dev/urandom", os.O_RDONLY)
    asleep = start(time.sleep, 600)
    wait_until_asleep([asleep])
    busy = start(os.readv, source, [bytearray(2_000_000)] * 1000)
    time.sleep(0.2)
    ready(asleep=asleep, busy=busy)


def neglect():
    listener = listen()
    client, server = tcp_pair()
    client.send(b"unread")
    queued = connect("127.0.0.1", port_of(listener))
    receiver = socket.socket(type=socket.SOCK_DGRAM)
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    receiver.bind(("127.0.0.1", 0))
    sender = socket.socket(type=socket.SOCK_DGRAM)
    for _ in range(50):
        sender.sendto(bytes(1000), receiver.getsockname())
    say(listener=port_of(listener), server=server.fileno(), udp=port_of(receiver))
    wait_for_test()
    queued.close()


def blocked_send():
    client, _server = tcp_pair()
    start(client.send, bytes(64 << 20))
    ready(lport=port_of(client))


def run_short():
    with contextlib.suppress(OSError):
        socket.socket().bind(("192.0.2.1", 0))
    with contextlib.suppress(OSError):
        socket.socket(socket.AF_UNIX).connect("missing.sock")
    listener = listen()
    client = connect("127.0.0.1", port_of(listener))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    for attempt in (socket.socket, socket.socketpair, listener.accept):
        with contextlib.suppress(OSError):
            attempt()
    client.close()


def set_options():
    with socket.socket() as sock:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 0)
        sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)


def set_options_that_are_no_int():
    with socket.socket() as sock:
        for linger in [(1, 0), (1, 7), (0, 7)]:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", *linger))
        sock.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER, 8)
        sock.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER, 4)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, memoryview(b"renovate")[:4])
        sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 64)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def make_children():
    subprocess.run(["true"])
    if os.fork() == 0:
        os._exit(0)
    os.wait()
    os._exit(3)


def compete():
    """Two processes on one CPU, until the test has seen enough."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    child = os.fork()
    if child:
        say(pid=os.getpid())
    while not select.select([0], [], [], 0)[0]:
        sum(range(100000))
    if child:
        os.wait()


run_scenario(globals())
