"""No privilege is needed to trace one's own processes, and none is gained over others'."""

import os

import pytest

from harness.paths import tracee
from harness.processes import proc_status
from harness.users import needs_root


def assert_exchange_is_complete(records, facts):
    send = records.one("syscall", name="sendto", lport=facts["lport"], rport=facts["rport"])
    assert send["tcp"]["rtt_us"] > 0
    conn = records.one("conn", conn=send["conn"])
    assert (conn["tx_bytes"], conn["rx_bytes"]) == (5, 11)
    assert records.histogram()["count"] > 0


@pytest.mark.parametrize("method", ["auto", "getfd", "diag"])
def test_spawning(user, method):
    trace = user.tcptrace.run(user.tracee("sockets.py", "exchange", "tcp4"), "--query", method)

    assert os.stat(trace.path).st_uid != 0
    assert_exchange_is_complete(trace.records, trace.facts)
    assert trace.stderr == ""


def test_attaching(processes, user, query):
    target = processes.start([*user.prefix, *user.tracee("sockets.py", "exchange", "tcp4")])
    facts = target.read_json()
    tracer = user.tcptrace.attach(target.pid, query)
    assert int(proc_status(tracer.process.pid, "CapEff"), 16) == 0

    target.finish()

    assert_exchange_is_complete(tracer.finish().records, facts)


@needs_root
def test_another_users_process_is_refused(processes, user):
    target = processes.start(tracee("sockets.py", "on_demand"))

    result = user.tcptrace.call("-p", target.read_json()["pid"])

    (message,) = result.stderr.splitlines()
    assert (result.status, result.stdout) == (1, "")
    assert str(target.pid) in message and "user" in message
    assert target.finish().status == 7
