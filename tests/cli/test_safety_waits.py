"""A blocked call ends as it would have untraced: no sooner, no later, and with the same result."""

import ctypes
import errno
import itertools
import os
import signal
import socket
import time

import pytest
from harness.paths import tracee
from harness.records import Records
from harness.waiting import TIMEOUT_SECONDS
from safety import (
    attach_and_leave,
    size,
    start_ready,
    stop,
    threads_of,
    wait_for_state,
    wait_until_taken,
)

FOR_EVER_MS = 3_600_000
SHORT_MS = 300
# A socket's timeout is counted in ticks, of 10 ms at the most.
TICK_MS = 10
IGNORED = [signal.SIGCHLD, signal.SIGWINCH, signal.SIGURG, signal.SIGPIPE]

tgkill = ctypes.CDLL(None).tgkill


class Waits:
    """The threads of tracees/safety/waits.c."""

    def __init__(self, process):
        self.process = process
        facts = process.read_json()
        self.pid, self.threads = facts["pid"], facts["threads"]
        self._results = Records()

    def begin(self):
        self.process.send()
        while result := self.process.read_json():
            self._results.append(result)

    def block(self):
        self.begin()
        self.settle()

    def settle(self):
        for tid in self.threads.values():
            wait_until_taken(tid)

    def signal_each(self, number):
        for tid in self.threads.values():
            tgkill(self.pid, tid, number)

    def results_under(self, signals):
        """Keeps signalling, many times in each timeout, until every call has ended."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for number in itertools.cycle(signals):
            if threads_of(self.pid) == [self.pid]:
                return self.finish()
            assert time.monotonic() < deadline, f"only these ended: {self.finish()}"
            self.signal_each(number)
            time.sleep(SHORT_MS / 1000 / 20)

    def finish(self):
        return Records(self._results + Records.parse(self.process.finish().stdout))


def errors(results):
    return sorted((result["call"], result["errno"]) for result in results)


@pytest.fixture
def start_waits(processes):
    return lambda ms, name="waits": Waits(processes.start(tracee(f"safety/{name}", ms)))


@pytest.mark.parametrize("program", ["waits", "waits-m32"])
def test_attaching_and_leaving_interrupts_no_call(tcptrace, start_waits, query, program):
    waits = start_waits(FOR_EVER_MS, program)
    waits.block()
    for _ in range(size(5, 200)):
        attach_and_leave(tcptrace, waits.pid, query)
    waits.settle()
    assert waits.finish() == []


def test_breakpoints_interrupt_no_call(tcptrace, start_waits):
    waits = start_waits(FOR_EVER_MS)
    waits.block()
    for _ in range(size(5, 200)):
        attach_and_leave(tcptrace, waits.pid, "--func", "in_*")
    waits.settle()
    assert waits.finish() == []


@pytest.mark.parametrize("options", [[], ["--func", "epoll_wait"]], ids=["plain", "func"])
def test_leaving_interrupts_no_call_that_is_just_beginning(processes, tcptrace, options):
    target = start_ready(processes, tracee("safety/lifecycle", "brief_waits", 16))
    for _ in range(size(10, 200)):
        attach_and_leave(tcptrace, target.pid, *options)
    assert target.finish().stdout == ""


def test_being_killed_interrupts_no_call(tcptrace, start_waits):
    waits = start_waits(FOR_EVER_MS)
    waits.block()
    for _ in range(size(5, 200)):
        tracer = tcptrace.attach(waits.pid)
        waits.settle()
        tracer.stop(signal.SIGKILL, status=-signal.SIGKILL)
    waits.settle()
    assert waits.finish() == []


def test_ignored_signals_interrupt_no_call(spawner):
    waits = Waits(spawner.spawn(tracee("safety/waits", FOR_EVER_MS)).process)
    waits.block()
    for number in [*IGNORED, signal.SIGCONT]:
        waits.signal_each(number)
        waits.settle()
    assert waits.finish() == []


def test_ignored_signals_to_the_whole_process_interrupt_no_call(spawner):
    """The thread that such a signal wakes is often not the one that takes it."""
    waits = Waits(spawner.spawn(tracee("safety/waits", FOR_EVER_MS)).process)
    waits.block()
    for _ in range(size(20, 1000)):
        for number in IGNORED * 5:
            os.kill(waits.pid, number)
        waits.settle()
    assert waits.finish() == []


@pytest.mark.parametrize("after", [None, signal.SIGCHLD], ids=["alone", "after-ignored"])
@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGUSR2], ids=["plain", "SA_RESTART"])
def test_a_handled_signal_still_interrupts(tcptrace, start_waits, number, after):
    """No call with a timeout is restarted, whatever the handler asks for."""
    for traced in (False, True):
        waits = start_waits(FOR_EVER_MS)
        waits.block()
        if traced:
            tcptrace.attach(waits.pid)
            waits.settle()
        if after:
            waits.signal_each(after)
        waits.signal_each(number)
        results = [waits.process.read_json() for _ in waits.threads]
        assert errors(results) == sorted((call, errno.EINTR) for call in waits.threads)
        waits.settle()
        assert waits.finish() == []


def test_stop_and_continue_interrupt_the_same_calls_as_untraced(tcptrace, start_waits):
    def outcome(traced):
        waits = start_waits(FOR_EVER_MS)
        waits.block()
        if traced:
            tcptrace.attach(waits.pid)
            waits.settle()
        stop(waits.process)
        waits.process.signal(signal.SIGCONT)
        waits.settle()
        return errors(waits.finish())

    untraced = outcome(traced=False)
    assert ("epoll_wait", errno.EINTR) in untraced
    assert outcome(traced=True) == untraced


@pytest.mark.parametrize("program", ["waits", "waits-m32"])
@pytest.mark.parametrize("attach", ["before", "during"])
def test_timeouts_expire_under_a_stream_of_ignored_signals(
    tcptrace, start_waits, query, attach, program
):
    untraced, traced = (start_waits(SHORT_MS, program) for _ in range(2))
    untraced.begin()
    if attach == "during":
        traced.begin()
    tcptrace.attach(traced.pid, query)
    if attach == "before":
        traced.begin()

    results = traced.results_under(IGNORED)
    assert errors(results) == errors(untraced.results_under(IGNORED))
    assert errno.EINTR not in results.values("errno")
    assert min(results.values("ms")) >= SHORT_MS - TICK_MS, results


@pytest.fixture
def receiver(cleanup):
    """A tracee that receives once, and a function that gives the other end of its connection."""
    listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    command = tracee("safety/lifecycle", "receive_once", listener.getsockname()[1])
    return command, lambda: cleanup.enter_context(listener.accept()[0])


def test_a_restarted_call_is_one_line_with_its_whole_duration(spawner, receiver):
    command, accept = receiver
    tracer = spawner.spawn(command)
    pid = tracer.process.read_json()
    wait_for_state(pid, "S")
    blocked = time.monotonic()
    for number in (signal.SIGCHLD, signal.SIGUSR1, signal.SIGCHLD, signal.SIGUSR1):
        tgkill(pid, pid, number)
        wait_until_taken(pid)
    waited_us = (time.monotonic() - blocked) * 1e6
    accept().send(b"hello")

    trace = tracer.finish()
    assert trace.stdout.splitlines() == ["handled", "handled", "received 5"]
    call = trace.records.one("syscall", op="recv")
    assert (call["ret"], call["bytes"]) == (5, 5)
    assert call["dur_us"] >= int(waited_us)


def test_a_call_that_a_handler_ends_shows_eintr(spawner, receiver):
    tracer = spawner.spawn(receiver[0])
    pid = tracer.process.read_json()
    wait_for_state(pid, "S")
    tgkill(pid, pid, signal.SIGUSR2)
    assert [tracer.process.read_line() for _ in range(2)] == ["handled", "received -1"]
    assert tracer.finish().records.one("syscall", op="recv")["errno"] == "EINTR"


def test_a_call_in_progress_at_the_attach_has_no_duration(processes, tcptrace, receiver, query):
    command, accept = receiver
    target = processes.start(command)
    wait_for_state(target.read_json(), "S")
    tracer = tcptrace.attach(target.pid, query)
    wait_for_state(target.pid, "S")
    peer = accept()
    peer.send(b"hello")

    assert target.finish().stdout == "received 5\n"
    call = tracer.finish().records.one("syscall", op="recv")
    assert (call["bytes"], call["lport"]) == (5, peer.getpeername()[1])
    assert "dur_us" not in call
