"""Unusual connections are reported truly, and are not changed by being looked at."""

import socket

import pytest
from harness.paths import tracee
from harness.users import needs_root
from harness.waiting import TIMEOUT_SECONDS


@pytest.fixture
def run(spawner, query):
    def run_scenario(*scenario, options=(), **more):
        return spawner.run(tracee("safety/connections.py", *scenario), query, *options, **more)

    return run_scenario


def test_the_peer_sees_fin_when_the_target_closes(spawner, query):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = tracee("safety/connections.py", "close_when_told", listener.getsockname()[1])
        tracer = spawner.spawn(command, query)
        tracer.process.read_line()
        tracer.process.send()
        with listener.accept()[0] as peer:
            peer.settimeout(TIMEOUT_SECONDS)
            assert [peer.recv(9), peer.recv(9)] == [b"hello", b""]
    assert tracer.process.is_running()


def test_a_refusal_is_still_there_for_the_target_to_read(run, free_port):
    port = free_port()
    trace = run("refused", port, options=["-e", "%net", "-v"])
    assert trace.facts["error"] == "ECONNREFUSED"
    trace.records.one("connected", failed=True, errno="ECONNREFUSED", rport=port)
    assert not trace.records.of("conn")


def test_a_reset_is_still_there_for_the_target_to_read(run):
    trace = run("reset")
    assert trace.facts["error"] == "ECONNRESET"
    own = trace.records.where(**trace.facts["server"])
    assert own.calls().values("name") == ["accept4", "sendto", "read", "recvfrom", "close"]
    assert own.one("syscall", name="recvfrom")["errno"] == "ECONNRESET"
    assert own.one("conn", end="reset", tx_bytes=5)["min_rtt_us"] > 0
    assert {call.get("tcp", {}).get("state") for call in own.calls()[2:]} <= {"CLOSE", None}


def test_a_connection_reset_before_it_is_accepted(run):
    trace = run("reset_before_accept")
    assert trace.facts["error"] == "ECONNRESET"
    client = trace.facts["client"]
    trace.records.one("conn", role="server", end="reset", rport=client["lport"])


@pytest.mark.parametrize("address", ["127.0.0.2", "0.0.0.0"])
def test_bind_before_connect(run, address):
    trace = run("bound_first", address, options=["-e", "%net"])
    own = trace.records.where(**trace.facts["client"])
    assert {"connect", "sendto", "close"} <= set(own.calls().values("name"))
    own.one("conn", role="client", tx_bytes=5)


def test_one_socket_that_connects_three_times(run):
    trace = run("connected_again")
    assert trace.records.of("connected").values("failed") == [True, False, False]
    for name in ("first", "second"):
        trace.records.one("conn", tx_bytes=len(name), **trace.facts[name])
    assert len(set(trace.records.of("conn").values("conn"))) == 2


@needs_root
@pytest.mark.parametrize("way", ["sendto", "connect"])
def test_fast_open(run, way):
    script = 'ip link set lo up && echo 3 > /proc/sys/net/ipv4/tcp_fastopen && exec "$@"'
    trace = run("fast_open", way, prefix=["unshare", "--net", "sh", "-c", script, "sh"])
    assert trace.facts["data_in_syn"]
    for name in ("first", "second"):
        own = trace.records.where(**trace.facts[name])
        own.one("connected", failed=False)
        own.one("conn", role="client", tx_bytes=5, rx_bytes=2, partial=None)
    assert trace.records.of("conn", role="server").values("rx_bytes") == [5, 5]


@pytest.mark.parametrize("client", ["mptcp", "tcp"])
def test_mptcp_counts_as_tcp(run, client):
    try:
        socket.socket(proto=262).close()
    except OSError:
        pytest.skip("this kernel has no MPTCP")
    trace = run("multipath", client)
    ours = trace.facts["client"]
    trace.records.one("conn", proto="tcp", role="client", tx_bytes=5, end="close", **ours)
    trace.records.one("conn", proto="tcp", role="server", rx_bytes=5, rport=ours["lport"])
    for call in trace.records.calls("sendto", "recvfrom"):
        assert call["tcp"]["state"] == "ESTABLISHED" and call["tcp"]["rtt_us"] > 0


def test_other_families_print_nothing(run):
    assert run("other_families", options=["-e", "%net"]).records.calls() == []


def test_bytes_are_those_that_left_the_socket_whatever_the_flags(run):
    trace = run("odd_flags")
    receives = trace.records.calls(op="recv")
    assert [call.get("bytes", 0) for call in receives] == trace.facts["taken"]
    trace.records.one("conn", role="client", tx_bytes=101, rx_bytes=0)
    trace.records.one("conn", role="server", tx_bytes=0, rx_bytes=101)


def test_a_short_send_counts_what_arrived(run):
    trace = run("short_sends")
    assert {call["name"]: call["bytes"] for call in trace.records.calls(op="send")} == trace.facts
    arrived = list(trace.facts.values())
    assert trace.records.of("conn", role="client").values("tx_bytes") == arrived
    assert trace.records.of("conn", role="server").values("rx_bytes") == arrived
