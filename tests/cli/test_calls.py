"""Every call on a socket gives one right record, and calls on files give none."""

import socket
import time

import pytest

from harness.paths import tracee
from harness.records import Records
from harness.waiting import TIMEOUT_SECONDS

TEXT = "abcdefghijklmnopqrstuvwxyz"


def essentials(calls):
    return [(call["name"], call["fd"], call["ret"], call.get("bytes", 0)) for call in calls]


def test_the_trace_is_what_the_program_did(spawner, query):
    trace = spawner.run(tracee("every_call"), query)

    assert essentials(trace.records.calls()) == essentials(Records.parse(trace.stdout))


def test_each_transfer_has_its_socket_and_tcp_state(spawner, query):
    calls = spawner.run(tracee("every_call"), query).records.calls()

    connect, accept = calls[:2]
    transfers = [call for call in calls if call.get("bytes")]
    assert len(transfers) == 16
    for call, end in zip(transfers, [connect, accept] * 8):
        for field in ("conn", "proto", "laddr", "lport", "raddr", "rport"):
            assert call[field] == end[field]
        assert call["tcp"]["state"] == "ESTABLISHED"
        assert call["tcp"]["rtt_us"] > 0 and call["tcp"]["cwnd"] > 0


def test_every_call_counts_toward_its_connection(spawner):
    records = spawner.run(tracee("every_call")).records

    client, server = records.one("conn", role="client"), records.one("conn", role="server")
    moved = sum(range(1, 9))
    assert (client["tx_bytes"], client["rx_bytes"]) == (moved, 0)
    assert (server["tx_bytes"], server["rx_bytes"]) == (0, moved)


def test_payload_is_gathered_from_every_layout(spawner):
    calls = spawner.run(tracee("every_call"), "-s", "4").records.calls()

    # sendfile and splice move bytes that are never in the program's memory.
    for call in calls[2:14]:
        assert call["data"] == TEXT[: min(call["bytes"], 4)], call


def test_records_say_who_and_when(spawner):
    before_us = time.time_ns() // 1000
    trace = spawner.run(tracee("every_call"))
    after_us = time.time_ns() // 1000

    start, calls = trace.records[0], trace.records.calls()
    assert (start["type"], start["version"], start["engine"]) == ("start", 1, "ptrace")
    assert start["hostname"] == socket.gethostname()
    assert set(calls.values("comm")) == {"every_call"}
    times = [start["ts_us"], *calls.values("ts_us"), trace.records.one("stop")["ts_us"]]
    assert [before_us, *times, after_us] == sorted([before_us, *times, after_us])
    assert all(0 <= call["dur_us"] <= call["ts_us"] - start["ts_us"] for call in calls)


def test_a_failed_call_has_its_errno_and_duration(spawner):
    records = spawner.run(tracee("sockets.py", "slow_receive", 100_000)).records

    failure = records.one("syscall", name="recvfrom", ret=-1)
    assert failure["errno"] == "EAGAIN"
    assert failure.get("bytes", 0) == 0
    assert failure["dur_us"] >= 90_000


def test_a_blocked_call_shows_as_pending(spawner):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        listener.settimeout(TIMEOUT_SECONDS)
        tracer = spawner.spawn(tracee("sockets.py", "blocked_receive", port))
        with listener.accept()[0] as connection:
            pending = tracer.wait_for("pending", name="recvfrom")
            connection.send(b".")
            finished = tracer.finish().records.one("syscall", name="recvfrom")

    assert (pending["fd"], pending["rport"]) == (finished["fd"], port)
    assert 500_000 <= pending["dur_us"] <= finished["dur_us"]
    assert finished["ret"] == 1


@pytest.mark.parametrize(
    "selection, names",
    [
        ("accept", {"accept"}),
        ("connect,close", {"connect", "shutdown", "close"}),
        ("trace=sendmsg,read", {"sendmsg", "read"}),
        ("setup", {"socket", "bind", "listen"}),
        ("!send,recv,setup", {"connect", "accept", "shutdown", "close"}),
    ],
)
def test_e_selects_calls(spawner, selection, names):
    records = spawner.run(tracee("every_call"), "-e", selection).records

    assert set(records.calls().values("name")) == names
    assert bool(records.of("connected")) == ("connect" in names)
    assert bool(records.of("conn")) == ("close" in names)


@pytest.mark.parametrize("selection, first", [("send", 2), ("recv", 3)])
def test_e_knows_which_way_sendfile_and_splice_go(spawner, selection, first):
    trace = spawner.run(tracee("every_call"), "-e", selection)

    expected = Records.parse(trace.stdout)[first:18:2]
    assert essentials(trace.records.calls()) == essentials(expected)


def test_e_net_includes_setup(spawner):
    names = spawner.run(tracee("every_call"), "-e", "%net").records.calls().values("name")

    assert {"socket", "bind", "listen", "connect", "accept", "sendto", "recvmsg"} <= set(names)
