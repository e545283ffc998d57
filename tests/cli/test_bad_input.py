"""Bad input gives one clear line and the right status, before the target is touched."""

import pathlib

import pytest

from harness.paths import tracee
from harness.processes import proc_status, tracer_of, wait_until_asleep

USAGE_ERROR = 2
FAILURE = 1

# The options, the status, and the words that the message must quote.
BAD_OPTIONS = [
    ("--no-such-option", USAGE_ERROR, "--no-such-option"),
    ("-e sned", USAGE_ERROR, "sned"),
    ("--format=xml", USAGE_ERROR, "xml"),
    ("--query=guess", USAGE_ERROR, "guess"),
    ("--by=colour", USAGE_ERROR, "colour"),
    ("--hist=pie", USAGE_ERROR, "pie"),
    ("-A 127.0.0.256", USAGE_ERROR, "127.0.0.256"),
    ("-a 127.0.0.0/33", USAGE_ERROR, "127.0.0.0/33"),
    ("-P 65536", USAGE_ERROR, "65536"),
    ("--lport 90-80", USAGE_ERROR, "90-80"),
    ("-d soon", USAGE_ERROR, "soon"),
    ("-i 0", USAGE_ERROR, "0"),
    ("--slower 5parsecs", USAGE_ERROR, "5parsecs"),
    ("-s -1", USAGE_ERROR, "-1"),
    ("-c --no-summary", USAGE_ERROR, "--no-summary"),
    ("-o no-such-folder/trace", FAILURE, "no-such-folder/trace"),
    ("-o .", FAILURE, "directory"),
]


def assert_refused(result, status, words):
    assert (result.status, result.stdout) == (status, "")
    (message,) = result.stderr.splitlines()
    assert message.startswith("tcptrace: ") and str(words) in message


@pytest.fixture
def idle_target(processes):
    """A blocked process. The test fails if anything so much as wakes it."""
    target = processes.start(tracee("sockets.py", "on_demand"))
    target.read_json()
    wait_until_asleep(target.pid)
    wakings = proc_status(target.pid, "voluntary_ctxt_switches")
    yield target
    assert proc_status(target.pid, "voluntary_ctxt_switches") == wakings
    assert tracer_of(target.pid) == 0


@pytest.fixture
def unused_pid():
    return int(pathlib.Path("/proc/sys/kernel/pid_max").read_text())


@pytest.mark.parametrize("options, status, words", BAD_OPTIONS)
def test_a_bad_option(tcptrace, idle_target, tmp_path, options, status, words):
    for target in (["-p", idle_target.pid], ["touch", "ran"]):
        assert_refused(tcptrace.call(*options.split(), *target, cwd=tmp_path), status, words)

    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pid", ["abc", "12x", "0", "-5", "99999999999999999999", ""])
def test_something_that_is_not_a_pid(tcptrace, pid):
    assert_refused(tcptrace.call("-p", pid), USAGE_ERROR, pid)


def test_no_such_process_among_good_ones(tcptrace, idle_target, unused_pid):
    assert_refused(tcptrace.call("-p", f"{idle_target.pid},{unused_pid}"), FAILURE, unused_pid)


def test_a_pid_and_a_command_together(tcptrace, idle_target):
    assert_refused(tcptrace.call("-p", idle_target.pid, "true"), USAGE_ERROR, "-p")


def test_a_process_that_is_already_traced(processes, tcptrace):
    target = processes.start(tracee("sockets.py", "exchange", "tcp4"))
    first = tcptrace.attach(target.read_json()["pid"])

    assert_refused(tcptrace.call("-p", target.pid), FAILURE, "traced by")

    target.finish()
    assert len(first.finish().records.calls("sendto")) == 2


def test_a_mistake_does_not_destroy_the_last_trace(tcptrace, tmp_path, unused_pid):
    path = tmp_path / "trace"
    path.write_text("precious\n")

    for mistake in (["-e", "sned", "true"], ["-p", unused_pid], [tmp_path / "no-such-command"]):
        assert tcptrace.call("-o", path, *mistake).status != 0
        assert path.read_text() == "precious\n"


def test_nothing_to_trace(tcptrace):
    result = tcptrace.call()

    assert (result.status, result.stdout) == (USAGE_ERROR, "")
    assert "--help" in result.stderr
