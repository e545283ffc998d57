"""How a trace ends: exit statuses, signals and -d."""

import os
import signal

import pytest

from harness.paths import tracee
from harness.processes import tracer_of
from harness.waiting import wait_until

ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT]


@pytest.mark.parametrize("status", [0, 1, 2, 42, 255])
def test_the_status_is_the_commands(spawner, status):
    assert spawner.run(["sh", "-c", f"exit {status}"], status=status).records.one("stop")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_a_fatal_signal_is_raised_again(spawner, tmp_path, number):
    trace = spawner.run(["sh", "-c", f"kill -{number:d} $$"], status=-number, cwd=tmp_path)

    assert trace.records.one("stop")


@pytest.mark.parametrize("name, status", [("missing", 127), ("not-executable", 126), ("", 126)])
def test_a_command_that_cannot_be_run(spawner, tmp_path, name, status):
    (tmp_path / "not-executable").touch()

    trace = spawner.run([tmp_path / name], status=status)

    (message,) = trace.stderr.splitlines()
    assert str(tmp_path / name) in message


def test_an_attached_targets_status_is_not_tcptraces(processes, tcptrace):
    target = processes.start(tracee("sockets.py", "on_demand"))
    tracer = tcptrace.attach(target.read_json()["pid"])

    assert target.finish().status == 7
    assert tracer.finish(status=0).records.histogram()["count"] > 0


@pytest.mark.parametrize("number", ENDING_SIGNALS)
def test_a_signal_ends_an_attach_with_the_report(processes, tcptrace, number):
    target = processes.start(tracee("sockets.py", "on_demand"))
    tracer = tcptrace.attach(target.read_json()["pid"])
    target.send()
    target.read_json()

    assert tracer.stop(number, status=0).records.histogram()["count"] > 0
    assert tracer_of(target.pid) == 0
    assert target.finish().status == 7


def test_signals_are_forwarded_to_a_spawned_command(spawner):
    tracer = spawner.spawn(tracee("signals.py"))
    tracer.process.read_json()

    for number in [*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2]:
        tracer.process.signal(number)
        assert tracer.process.read_json() == {"signal": number}

    assert tracer.finish(status=3).stdout == ""


def test_ctrl_c_reaches_a_spawned_command_once(spawner, cleanup):
    keyboard, terminal = os.openpty()
    for fd in (keyboard, terminal):
        cleanup.callback(os.close, fd)
    # The first terminal that a session's leader opens becomes the session's.
    tracer = spawner.spawn(
        tracee("signals.py"), prefix=["sh", "-c", 'exec "$@" 3<>"$0"', os.ttyname(terminal)]
    )
    tracer.process.read_json()

    os.write(keyboard, b"\x03")
    assert tracer.process.read_json() == {"signal": signal.SIGINT}
    # A forwarded copy would come before this.
    tracer.process.signal(signal.SIGUSR1)
    assert tracer.process.read_json() == {"signal": signal.SIGUSR1}
    assert tracer.finish(status=3).stdout == ""


def test_a_signal_ends_the_trace_when_only_descendants_are_left(tcptrace):
    script = 'exec 3<&0; "$@" <&3 & echo $$; exit 5'
    tracer = tcptrace.spawn(["sh", "-c", script, "sh", *tracee("sockets.py", "on_demand")], "-f")
    facts, shell = sorted(
        (tracer.process.read_json() for _ in range(2)), key=lambda f: type(f) is int
    )
    wait_until(lambda: not os.path.exists(f"/proc/{shell}"), "the shell to be reaped")

    tracer.process.signal(signal.SIGTERM)

    assert tracer.process.wait() == 5
    assert tracer_of(facts["pid"]) == 0
    tracer.process.send()
    assert tracer.process.read_json() == {"done": True}
    assert tracer.finish(status=5).records.one("stop")


def test_d_ends_an_attach(processes, tcptrace):
    target = processes.start(tracee("sockets.py", "on_demand"))

    records = tcptrace.attach(target.read_json()["pid"], "-d", "200ms").finish().records

    assert records.one("stop")["ts_us"] - records.one("start")["ts_us"] >= 200_000
    assert target.finish().status == 7


def test_after_d_a_spawned_command_runs_on_and_is_waited_for(spawner):
    tracer = spawner.spawn(tracee("sockets.py", "on_demand"), "-d", "0.2")
    tracer.wait_for("stop")

    trace = tracer.finish(status=7)

    assert trace.facts["done"]
    assert not trace.records.calls("sendto")
