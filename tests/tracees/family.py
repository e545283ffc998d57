"""Threads, children and execs. Each member sends one datagram whose size tells which it is."""

import os
import socket
import subprocess
import sys
import threading

from support import PR_SET_PTRACER, PR_SET_PTRACER_ANY, libc, ready, run_scenario, say


def send(size):
    left, right = socket.socketpair(type=socket.SOCK_DGRAM)
    with left, right:
        left.send(bytes(int(size)))
    say(**{f"sender_{size}": {"pid": os.getpid(), "tid": threading.get_native_id()}})


def again(*arguments):
    return [sys.executable, "-B", "-S", __file__, *arguments]


def threads():
    """Threads 1 and 2 are there before ready(); thread 3 starts later."""
    go = threading.Event()
    for size in (1, 2):
        threading.Thread(target=lambda size=size: go.wait() and send(size)).start()
    ready()
    go.set()
    threading.Thread(target=send, args=[3]).start()
    send(4)


def children():
    """1 is a fork that is there before ready(), 2 a later fork, 3 a new program, 4 the parent."""
    go, tell_child = os.pipe()
    child_is_ready, tell_parent = os.pipe()
    if os.fork() == 0:
        libc.prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0)
        os.write(tell_parent, b".")
        os.read(go, 1)
        return send(1)
    os.read(child_is_ready, 1)
    ready()
    os.write(tell_child, b".")
    os.wait()
    if os.fork() == 0:
        return send(2)
    os.wait()
    subprocess.run(again("send", "3"), check=True)
    send(4)


def replace_itself():
    ready()
    send(1)
    os.execv(sys.executable, again("send", "2"))


run_scenario(globals())
