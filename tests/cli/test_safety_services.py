"""Real servers under load do not notice tcptrace coming, going or being killed."""

import contextlib
import re
import signal
import socket
import threading

import pytest
from harness.processes import tracer_of
from harness.servers import find_program
from harness.users import needs_free_attach
from harness.waiting import TIMEOUT_SECONDS, wait_until
from safety import size, wait_until_released

pytestmark = needs_free_attach

ENDINGS = pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["INT", "KILL"])


def ask_redis(port, requests):
    with socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS) as connection:
        for _ in range(requests):
            connection.sendall(b"PING\r\n")
            assert connection.recv(7, socket.MSG_WAITALL) == b"+PONG\r\n"
    return requests


def ask_nginx(port, requests):
    """The reply is read to its end, so a FIN that does not come is a failure too."""
    for _ in range(requests):
        with socket.create_connection(("127.0.0.1", port), TIMEOUT_SECONDS) as connection:
            connection.sendall(b"GET /large HTTP/1.0\r\n\r\n")
            reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
        assert re.fullmatch(rb"HTTP/1.1 200 .*\r\n\r\nx{20000}", reply, re.DOTALL)
    return requests


@contextlib.contextmanager
def load(ask, port):
    """Two clients that never pause and never retry. Yields a function that awaits more replies."""
    answered, failures, done = [], [], threading.Event()

    def keep_asking():
        try:
            while not done.is_set():
                answered.append(ask(port, 5))
        except (OSError, AssertionError) as failure:
            failures.append(failure)

    def wait_for_replies():
        before = len(answered)
        wait_until(lambda: failures or len(answered) > before + len(clients), "more replies")

    clients = [threading.Thread(target=keep_asking) for _ in range(2)]
    for client in clients:
        client.start()
    try:
        yield wait_for_replies
    finally:
        done.set()
        for client in clients:
            client.join()
    print(f"{sum(answered)} requests, {len(failures)} failed")
    assert failures == []


def come_and_go(tcptrace, server, ask, ending):
    with load(ask, server.port) as wait_for_replies:
        for cycle in range(size(6, 200)):
            tracer = tcptrace.attach(server.pid, "-f", ["--query=getfd", "--query=diag"][cycle % 2])
            wait_for_replies()
            tracer.wait_for("syscall", op="send")
            tracer.stop(ending, status=0 if ending == signal.SIGINT else -ending)
            tracer.path.unlink()
        wait_for_replies()
    wait_until_released(server.pid)


@ENDINGS
def test_nginx_fails_no_request(tcptrace, start_nginx, ending):
    nginx = start_nginx()
    nginx.add_file("large", 20000)
    workers = nginx.workers
    come_and_go(tcptrace, nginx, ask_nginx, ending)
    assert nginx.workers == workers
    assert not any(map(tracer_of, workers))
    assert set(re.findall(r"\[(\w+)\]", nginx.process.stderr)) == {"notice"}


@ENDINGS
def test_redis_fails_no_request(tcptrace, start_redis, ending):
    come_and_go(tcptrace, start_redis(), ask_redis, ending)


def test_a_spawned_server_outlives_a_killed_tcptrace(tcptrace, free_port, tmp_path):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", port, "--dir", tmp_path, "--save", ""]
    tracer = tcptrace.spawn([find_program("redis-server"), *options], "-f")
    while "ready to accept" not in tracer.process.read_line().lower():
        pass
    with load(ask_redis, port) as wait_for_replies:
        pid = tracer.wait_for("syscall", op="send")["pid"]
        tracer.process.signal(signal.SIGKILL)
        tracer.process.wait()
        wait_for_replies()
    wait_until_released(pid)


def test_redis_serves_on_while_nobody_reads_the_trace(tcptrace, start_redis):
    redis = start_redis()
    tracer = tcptrace.start("-p", redis.pid)
    tracer.read_line()
    ask_redis(redis.port, size(1000, 100_000))
    assert tracer_of(redis.pid)
