"""A small HTTP client with faults to choose from: client.py ADDRESS PORT [NAME=NUMBER]...

requests    on each connection               connections  one after another, by each thread
threads     at once                          think_ms     between requests
upload      bytes in a request's body        pieces       write the head and body apart
late_ms     before reading each reply        read_rate    read at this many bytes a second
sndbuf      SO_SNDBUF                        leak         never close a connection
linger_ms   before exiting
"""

import collections
import re
import socket
import sys
import threading
import time

from support import family_of

options = collections.defaultdict(int, requests=1, connections=1, threads=1)
options.update((word.split("=")[0], int(word.split("=")[1])) for word in sys.argv[3:])
leaked = []


def send_request(sock):
    head = b"POST / HTTP/1.1\r\nHost: lab\r\nContent-Length: %d\r\n\r\n" % options["upload"]
    if options["pieces"]:
        sock.sendall(head)
        head = b""
    message = memoryview(head + b"x" * options["upload"])
    for start in range(0, len(message), 65536):
        sock.sendall(message[start : start + 65536])


def read_reply(sock):
    head, _, body = sock.recv(16384).partition(b"\r\n\r\n")
    left = int(re.search(rb"Content-Length: (\d+)", head)[1]) - len(body)
    while left > 0 and (part := sock.recv(16384)):
        left -= len(part)
        if options["read_rate"]:
            time.sleep(len(part) / options["read_rate"])


def converse():
    for _ in range(options["connections"]):
        sock = socket.socket(family_of(sys.argv[1]))
        if options["sndbuf"]:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, options["sndbuf"])
        sock.connect((sys.argv[1], int(sys.argv[2])))
        for _ in range(options["requests"]):
            send_request(sock)
            time.sleep(options["late_ms"] / 1000)
            read_reply(sock)
            time.sleep(options["think_ms"] / 1000)
        leaked.append(sock) if options["leak"] else sock.close()


threads = [threading.Thread(target=converse) for _ in range(options["threads"])]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
time.sleep(options["linger_ms"] / 1000)
