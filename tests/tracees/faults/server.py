"""A small HTTP server with faults to choose from: server.py ADDRESS [NAME=NUMBER]...

work_ms     wait before each reply           size       bytes in a reply
serial      serve one connection at a time   backlog    of the listener
pieces      write the head and body apart    read_rate  read bodies at this many bytes a second
rcvbuf      SO_RCVBUF                        sndbuf     SO_SNDBUF
reset       reset instead of replying        hang_up    close after each reply
leak        never close a connection         pause_ms   before the first accept
idle_ms     before hanging up
"""

import collections
import re
import socket
import struct
import sys
import threading
import time

from support import family_of, port_of, say, wait_for_test

options = collections.defaultdict(int, backlog=128, size=100)
options.update((word.split("=")[0], int(word.split("=")[1])) for word in sys.argv[2:])
leaked = []


def read_request(sock):
    head = b""
    while b"\r\n\r\n" not in head:
        if not (part := sock.recv(4096)):
            return False
        head += part
    head, _, body = head.partition(b"\r\n\r\n")
    length = re.search(rb"(?i)content-length: (\d+)", head)
    left = int(length[1]) - len(body) if length else 0
    while left > 0:
        if not (part := sock.recv(min(left, 16384 if options["read_rate"] else 1 << 20))):
            return False
        left -= len(part)
        if options["read_rate"]:
            time.sleep(len(part) / options["read_rate"])
    return True


def converse(sock):
    head, body = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", b"x" * options["size"]
    while read_request(sock):
        time.sleep(options["work_ms"] / 1000)
        if options["reset"]:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        for piece in [head % len(body), body] if options["pieces"] else [head % len(body) + body]:
            sock.sendall(piece)
        if options["hang_up"]:
            return time.sleep(options["idle_ms"] / 1000)


def serve(sock):
    try:
        converse(sock)
    except ConnectionError:
        pass
    leaked.append(sock) if options["leak"] else sock.close()


def accept_all(listener):
    time.sleep(options["pause_ms"] / 1000)
    while True:
        sock = listener.accept()[0]
        if options["serial"]:
            serve(sock)
        else:
            threading.Thread(target=serve, args=[sock], daemon=True).start()


listener = socket.socket(family_of(sys.argv[1]))
for name, option in (("rcvbuf", socket.SO_RCVBUF), ("sndbuf", socket.SO_SNDBUF)):
    if options[name]:
        listener.setsockopt(socket.SOL_SOCKET, option, options[name])
listener.bind((sys.argv[1], 0))
listener.listen(options["backlog"])
threading.Thread(target=accept_all, args=[listener], daemon=True).start()
say(port=port_of(listener))
wait_for_test()
