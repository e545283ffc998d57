"""What the kernel itself says of a descriptor, in the names that a trace uses."""

import os
import socket
import stat


def ends(fd):
    """The two ends of the connected socket behind a descriptor, or None if it is no socket."""
    if not stat.S_ISSOCK(os.fstat(fd).st_mode):
        return None
    sock = socket.socket(fileno=fd)
    try:
        return dict(
            zip(("laddr", "lport", "raddr", "rport"), sock.getsockname() + sock.getpeername())
        )
    finally:
        sock.detach()
