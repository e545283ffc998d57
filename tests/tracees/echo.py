"""An echo server and a client that times its exchanges; numbered datagrams, to show loss."""

import socket
import struct
import sys
import threading
import time

from support import connect, listen, port_of, receive, run_scenario, say

MESSAGE = b"ping"
TCP_INFO_RTT = struct.Struct("68xI")


def smoothed_rtt_ms(sock):
    info = sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, TCP_INFO_RTT.size)
    return TCP_INFO_RTT.unpack(info)[0] / 1000


def echo(connection):
    with connection:
        while data := connection.recv(65536):
            connection.sendall(data)
            # An ACK that waited for the reply would add this process's delays to the peer's RTT.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def serve(address="127.0.0.1", connections=sys.maxsize):
    listener = listen(address)
    say(port=port_of(listener))
    for _ in range(int(connections)):
        threading.Thread(target=echo, args=listener.accept()[:1]).start()


def converse(port, exchanges, *addresses):
    """Talks to all the addresses at once, and says each one's quickest exchange and highest RTT."""
    quickest_ms, highest_rtt_ms = {}, {}

    def talk(address):
        with connect(address, int(port)) as client:
            times, rtts = [], [smoothed_rtt_ms(client)]
            for _ in range(int(exchanges)):
                start = time.monotonic()
                client.sendall(MESSAGE)
                assert receive(client, len(MESSAGE)) == MESSAGE
                times.append(time.monotonic() - start)
                rtts.append(smoothed_rtt_ms(client))
            quickest_ms[address] = min(times) * 1000
            highest_rtt_ms[address] = max(rtts)
            algorithm = client.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)
            say(congestion=algorithm.rstrip(b"\0").decode())

    threads = [threading.Thread(target=talk, args=[address]) for address in addresses]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    say(quickest_ms=quickest_ms, highest_rtt_ms=highest_rtt_ms)


def send_numbers(address, port, count):
    """Sends 0 to count - 1 over UDP, then marks the end often enough for one mark to arrive."""
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for number in [*range(int(count)), *[-1] * 20]:
            sender.sendto(b"%d" % number, (address, int(port)))


def receive_numbers():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("", 0))
        say(port=port_of(receiver))
        say(numbers=list(iter(lambda: int(receiver.recv(16)), -1)))


run_scenario(globals())
