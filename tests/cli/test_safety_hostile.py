"""Nothing that the target chooses can forge output, or crash or stall tcptrace."""

import csv
import io
import re
import unicodedata

import pytest
from harness.paths import tracee
from harness.users import needs_root
from safety import start_ready

# Each fits a thread's name, which is 15 bytes.
NAMES = {
    "line": b"\n# tcptrace x\r",
    "syntax": b'"}\\,> ]>) = 0 "',
    "escapes": b"\x1b[2J\x07\xc2\x9b\x9b\x7f\xe2\x80\xae",
    "malformed": b"\xff\xc0\x80\xed\xa0\x80%n%s\xe2\x80",
    "markup": b"</script><b id>",
}
# What named() does in the tracee.
CALLS = "sendto close sendto close connect accept4 close sendto close close".split()


@pytest.fixture
def trace_named(tcptrace, tmp_path):
    def trace(name, format):
        (folder := tmp_path / format).mkdir()
        # A path's slash needs its folder.
        (folder / "<").mkdir()
        command = tracee("safety/connections.py", "named", NAMES[name].hex(), folder)
        trace = tcptrace.run(command, "-s", "99", format=format)
        trace.path.read_bytes().decode()
        assert {c for c in trace.text if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n"}
        return trace

    return trace


def chosen_by_target(records):
    return [[call.get(key) for key in ("name", "comm", "data")] for call in records.calls()]


@pytest.mark.parametrize("name", NAMES)
def test_names_and_payload_cannot_forge_or_break_a_line(tcptrace, trace_named, name):
    as_json = trace_named(name, "json").records
    assert as_json.calls().values("name") == CALLS
    if NAMES[name].isascii():
        send = as_json.calls()[0]
        assert send["comm"] == send["path"] == send["data"] == NAMES[name].decode()

    as_text = trace_named(name, "text")
    assert len(re.findall("^# tcptrace", as_text.text, re.MULTILINE)) <= 2
    replayed = tcptrace.replay([as_text.path]).records
    assert chosen_by_target(replayed) == chosen_by_target(as_json)
    assert replayed.calls()[0]["path"] == as_json.calls()[0]["path"]

    rows = csv.DictReader(io.StringIO(trace_named(name, "csv").text), strict=True)
    assert [row["name"] for row in rows if row["type"] == "syscall"] == CALLS


@pytest.mark.parametrize("program", ["hostile", "hostile-m32"])
def test_wild_pointers_and_lengths(processes, spawner, program):
    command = tracee(f"safety/{program}", "wild_arguments")
    untraced = processes.start(command).read_json()
    trace = spawner.run(command, "-e", "%net", "-s", "4096")
    assert trace.facts["digest"] == untraced["digest"]
    assert trace.records.calls(errno="EFAULT").total("bytes") == 0
    trace.records.one("syscall", name="write", data="hello", lport=trace.facts["lport"])


@needs_root
def test_memory_that_blocks_whoever_reads_it(processes, spawner):
    command = tracee("safety/hostile", "page_that_never_comes")
    processes.run(command)
    trace = spawner.run(command, "-s", "4096")
    trace.records.one("syscall", name="write", data="hello", lport=trace.facts["lport"])


@needs_root
def test_root_takes_nothing_from_another_users_process_on_trust(processes, tcptrace, user, query):
    """Its name is made to look like the fields that follow it in /proc/PID/stat and status."""
    program = user.home / ") S 1 1\nTgid:\t1"
    program.symlink_to(user.tracee("safety/lifecycle")[0])
    target = start_ready(processes, [*user.prefix, program, "unshared_table"])
    tracer = tcptrace.attach(target.pid, "-f", query)
    assert target.finish().status == 0
    writes = tracer.finish().records.calls("write")
    assert [(call["pid"], call["comm"]) for call in writes] == [(target.pid, program.name)] * 2
