"""shuffle.py SEED STEPS FOLDER: random things done to sockets and descriptors, with the truth.

Several threads work at once in one descriptor table, so a number that one frees is soon another's.
They fork, and the children go on with what they inherited. Each logs its calls on sockets in
FOLDER/TID. The seed fixes each one's choices, but not how they interleave.
"""

import collections
import errno
import fcntl
import json
import os
import random
import socket
import sys
import threading

from support import libc
from truth import ends

THREADS = 3
MAX_DEPTH = 2
MAX_HELD = 12
SYS_CLOSE_RANGE = 436

# What a descriptor names. `shown` is the fields by which a trace must show it; None for a file.
Held = collections.namedtuple("Held", "fd shown")


def unix_pair(kind):
    pair = [end.detach() for end in socket.socketpair(type=kind | socket.SOCK_NONBLOCK)]
    return [Held(fd, dict(proto="unix", inode=os.fstat(fd).st_ino)) for fd in pair]


class Actor:
    def __init__(self, seed, folder, exchange, held=(), depth=0):
        self.random = random.Random(seed)
        self.folder, self.exchange, self.depth = folder, exchange, depth
        self.held = list(held)
        self.children = []
        self.tid = threading.get_native_id()
        self.addresses = (f"127.{self.tid >> 8 & 255}.{self.tid & 255}.{n}" for n in range(2, 255))
        self.log_fd = os.open(f"{folder}/{self.tid}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def log(self, name, held, **fields):
        if held.shown:
            call = dict(name=name, fd=held.fd, pid=os.getpid(), **held.shown)
            os.write(self.log_fd, json.dumps({**call, **fields}).encode() + b"\n")

    def transfer(self, name, held, call, moves=True):
        try:
            count = call()
            self.log(name, held, ret=count, bytes=count if moves else 0)
        except OSError as error:
            self.log(name, held, ret=-1, errno=errno.errorcode[error.errno])

    def take(self):
        return self.held.pop(self.random.randrange(len(self.held)))

    def hold(self, sock, proto):
        sock.setblocking(False)
        fd = sock.detach()
        self.held.append(Held(fd, dict(proto=proto, **ends(fd))))
        return self.held[-1]

    def new_tcp(self):
        """Each has an address of its own, so that no two in a run look alike."""
        with socket.create_server((next(self.addresses), 0)) as listener:
            client = socket.socket()
            client.connect(listener.getsockname())
            self.log("connect", self.hold(client, "tcp"), ret=0)
            server = self.hold(listener.accept()[0], "tcp")
            self.log("accept4", server, fd=listener.fileno(), ret=server.fd)
            laddr, lport = listener.getsockname()
            self.log("close", Held(listener.fileno(), dict(proto="tcp", laddr=laddr, lport=lport)))

    def new_udp(self):
        sock = socket.socket(type=socket.SOCK_DGRAM)
        sock.bind(("127.0.0.1", 0))
        sock.connect(sock.getsockname())
        self.log("connect", self.hold(sock, "udp"), ret=0)

    def new_unix(self):
        self.held += unix_pair(socket.SOCK_STREAM)

    def new_file(self):
        self.held.append(Held(os.open("/dev/zero", os.O_RDWR), None))

    def write(self):
        held, data = self.random.choice(self.held), bytes(self.random.randint(1, 500))
        if self.random.random() < 0.5:
            self.transfer("write", held, lambda: os.write(held.fd, data))
        else:
            self.transfer("writev", held, lambda: os.writev(held.fd, [data, data]))

    def read(self):
        held, size = self.random.choice(self.held), self.random.randint(1, 2000)
        self.transfer("read", held, lambda: len(os.read(held.fd, size)))

    def peek(self):
        held = self.random.choice(self.held)
        if held.shown:
            sock = socket.socket(fileno=held.fd)
            self.transfer(
                "recvfrom", held, lambda: len(sock.recv(99, socket.MSG_PEEK)), moves=False
            )
            sock.detach()

    def close(self):
        held = self.take()
        os.close(held.fd)
        self.log("close", held, ret=0)

    def close_range(self):
        fd = self.take().fd
        assert libc.syscall(SYS_CLOSE_RANGE, fd, fd, 0) == 0

    def duplicate(self):
        fd, shown = self.random.choice(self.held)
        by_fcntl = self.random.random() < 0.5
        self.held.append(Held(fcntl.fcntl(fd, fcntl.F_DUPFD) if by_fcntl else libc.dup(fd), shown))

    def replace(self):
        target = self.take().fd
        fd, shown = self.random.choice(self.held)
        self.held.append(Held(os.dup2(fd, target, self.random.random() < 0.5), shown))

    def send_away(self):
        """To whichever thread or process looks first."""
        outbox, given = self.exchange[0], self.take()
        message = json.dumps(given.shown).encode()
        sock = socket.socket(fileno=outbox.fd)
        self.transfer("sendmsg", outbox, lambda: socket.send_fds(sock, [message], [given.fd]))
        sock.detach()
        os.close(given.fd)
        self.log("close", given, ret=0)

    def pick_up(self):
        """Returns whether anything was there."""
        inbox, before = self.exchange[1], len(self.held)

        def receive():
            message, (fd,), *_ = socket.recv_fds(sock, 1000, 1)
            self.held.append(Held(fd, json.loads(message)))
            return len(message)

        sock = socket.socket(fileno=inbox.fd)
        self.transfer("recvmsg", inbox, receive)
        sock.detach()
        return len(self.held) > before

    def fork(self):
        seed = self.random.random()
        if self.depth == MAX_DEPTH:
            return
        if child := os.fork():
            self.children.append(child)
            return
        Actor(seed, self.folder, self.exchange, self.held, self.depth + 1).run(steps=25)
        if self.random.random() < 0.5:
            os.execv("/bin/true", ["true"])
        os._exit(0)

    def run(self, steps):
        makers = {self.new_tcp: 4, self.new_udp: 1, self.new_unix: 1, self.new_file: 3}
        others = {self.write: 12, self.read: 8, self.peek: 2, self.fork: 0.6}
        others |= {self.close: 7, self.close_range: 2, self.duplicate: 4, self.replace: 4}
        others |= {self.send_away: 2, self.pick_up: 3}
        for _ in range(steps):
            weights = (makers if len(self.held) < MAX_HELD else {}) | (
                others if len(self.held) > 1 else {}
            )
            self.random.choices(list(weights), list(weights.values()))[0]()
        for child in self.children:
            assert os.waitpid(child, 0)[1] == 0


def fail(failure):
    sys.__excepthook__(*failure[:3])
    os._exit(1)


def main(seed, steps, folder):
    threading.excepthook = fail
    exchange = unix_pair(socket.SOCK_DGRAM)

    def act(number):
        Actor(f"{seed}/{number}", folder, exchange).run(int(steps))

    threads = [threading.Thread(target=act, args=[number]) for number in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    last = Actor(seed, folder, exchange)
    while last.pick_up():
        pass


main(*sys.argv[1:])
