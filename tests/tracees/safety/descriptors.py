"""Each scenario is given a connection, does things to its descriptor, and then ends it.

Every write is reported with the socket that the kernel says it went to. A datagram goes out just
before the connection's last close and another just after, to mark that moment in the trace.
"""

import contextlib
import fcntl
import os
import socket
import sys
import threading

from support import libc, say, tcp_pair
from truth import ends

SYS_CLOSE_RANGE = 436
SYS_PIDFD_GETFD = 438
CLOSE_RANGE_UNSHARE = 2
CLOSE_RANGE_CLOEXEC = 4
MARKER = 100


def connection():
    """Its other end stays open for good."""
    client, server = tcp_pair()
    os.set_inheritable(server.detach(), True)
    return client.detach()


def write(fd):
    say(fd=fd, pid=os.getpid(), socket=ends(fd), bytes=os.write(fd, b"data"))


def mark():
    os.write(MARKER, b"!")


@contextlib.contextmanager
def last_close():
    mark()
    yield
    mark()


def close_last(fd):
    write(fd)
    with last_close():
        os.close(fd)


def reuse(fd):
    """Makes the free number a file, and then another socket."""
    for make in (lambda: os.open(os.devnull, os.O_WRONLY), connection):
        made = make()
        assert made == fd or fcntl.fcntl(made, fcntl.F_DUPFD, fd) == fd
        write(fd)
        os.close(fd)


def in_child(function, *arguments):
    """Returns a function that lets the child go on, and waits for its end."""
    gate, opener = os.pipe()
    if (child := os.fork()) == 0:
        os.read(gate, 1)
        function(*arguments)
        os._exit(0)

    def let_run():
        os.write(opener, b"!")
        assert os.waitpid(child, 0)[1] == 0

    return let_run


def exec_into(*arguments):
    os.execv(sys.executable, [sys.executable, "-BS", __file__, *map(str, arguments)])


def reused(fd):
    close_last(fd)
    reuse(fd)


def duplicated(fd):
    for duplicate in (
        libc.dup,
        lambda old: fcntl.fcntl(old, fcntl.F_DUPFD, 20),
        lambda old: fcntl.fcntl(old, fcntl.F_DUPFD_CLOEXEC, 30),
        lambda old: os.dup2(old, 40),
        lambda old: os.dup2(old, 50, inheritable=False),
        lambda old: libc.syscall(SYS_PIDFD_GETFD, os.pidfd_open(os.getpid()), old, 0),
    ):
        old, fd = fd, duplicate(fd)
        os.close(old)
    close_last(fd)


def replaced(fd):
    other = connection()
    os.dup2(fd, fd)
    write(fd)
    with last_close():
        os.dup2(other, fd)
    write(fd)
    os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
    write(fd)
    os.dup2(other, fd, inheritable=False)
    write(fd)


def closed_by_another_thread(fd):
    thread = threading.Thread(target=reused, args=[fd])
    thread.start()
    thread.join()
    os.dup2(connection(), fd)
    write(fd)


def inherited(fd):
    let_run = in_child(reused, fd)
    os.close(fd)
    reuse(fd)
    let_run()


def closed_in_a_child_only(fd):
    in_child(lambda: (os.close(fd), reuse(fd)))()
    close_last(fd)


def closed_by_exit(fd):
    let_run = in_child(lambda: (write(fd), mark()))
    os.close(fd)
    let_run()
    mark()


def passed(fd):
    """For a while no process has it."""
    sender, receiver = socket.socketpair()

    def receive():
        close_last(socket.recv_fds(receiver, 1, 1)[1][0])

    socket.send_fds(sender, [b"!"], [fd])
    os.close(fd)
    reuse(fd)
    in_child(receive)()


def closed_by_exec(fd):
    mark()
    exec_into("after_closing_exec", fd)


def after_closing_exec(fd):
    mark()
    reuse(fd)


def kept_by_exec(fd):
    os.set_inheritable(fd, True)
    exec_into("reused", fd)


def closed_by_close_range(fd, flags=0):
    with last_close():
        assert libc.syscall(SYS_CLOSE_RANGE, fd, fd, flags) == 0
    reuse(fd)


def closed_by_unsharing_close_range(fd):
    closed_by_close_range(fd, CLOSE_RANGE_UNSHARE)


def only_marked_by_close_range(fd):
    assert libc.syscall(SYS_CLOSE_RANGE, fd, fd, CLOSE_RANGE_CLOEXEC) == 0
    reused(fd)


def first_connection():
    marker = socket.socket(type=socket.SOCK_DGRAM)
    marker.bind(("127.0.0.1", 0))
    marker.connect(marker.getsockname())
    os.dup2(marker.fileno(), MARKER)
    fd = connection()
    write(fd)
    return fd


globals()[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else first_connection())
