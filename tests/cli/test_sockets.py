"""Each kind of socket is decoded, by either --query, whether or not its making was seen."""

import os

import pytest

from harness.paths import tracee


@pytest.fixture(params=["spawned", "attached"])
def exchange(request, processes, tcptrace, query):
    """Traces one exchange. Returns the tracee's facts, then the client's and the server's send."""

    def trace_exchange(*arguments):
        command = tracee("sockets.py", "exchange", *arguments)
        if request.param == "spawned":
            trace = tcptrace.run(command, query)
            facts = trace.facts
        else:
            target = processes.start(command)
            facts = target.read_json()
            tracer = tcptrace.attach(target.pid, query)
            assert target.finish().status == 0
            trace = tracer.finish()
        return facts, *trace.records.calls("sendto")

    return trace_exchange


def endpoints(record):
    return tuple(record.get(field) for field in ("laddr", "lport", "raddr", "rport"))


@pytest.mark.parametrize(
    "kind, proto, address",
    [
        ("tcp4", "tcp", "127.0.0.1"),
        ("tcp6", "tcp", "::1"),
        ("dual", "tcp", "127.0.0.1"),
        ("udp4", "udp", "127.0.0.1"),
        ("udp6", "udp", "::1"),
    ],
)
def test_internet_sockets(exchange, kind, proto, address):
    facts, client, server = exchange(kind)

    assert endpoints(client) == (address, facts["lport"], address, facts["rport"])
    assert endpoints(server) == (address, facts["rport"], address, facts["lport"])
    for send in (client, server):
        assert send["proto"] == proto
        assert ("tcp" in send) == ("conn" in send) == (proto == "tcp")


@pytest.mark.parametrize("abstract", [False, True], ids=["path", "abstract"])
def test_unix_sockets(exchange, public_folder, abstract):
    path = f"@tcptrace-test-{os.getpid()}" if abstract else str(public_folder() / "socket")

    facts, *sends = exchange("unix", path)

    assert [send["inode"] for send in sends] == facts["inodes"]
    assert [send["peer_inode"] for send in reversed(sends)] == facts["inodes"]
    for send in sends:
        assert (send["proto"], send["path"]) == ("unix", path)
        assert not {"tcp", "laddr", "rport"} & send.keys()


def test_a_socket_pair_has_no_path(exchange):
    facts, *sends = exchange("socketpair")

    assert [(send["proto"], send["inode"], send.get("path")) for send in sends] == [
        ("unix", inode, None) for inode in facts["inodes"]
    ]


def test_each_datagram_of_an_unconnected_socket_has_its_own_peer(spawner, query):
    trace = spawner.run(tracee("sockets.py", "unconnected_udp"), query)

    client, first, second = [(f"127.0.0.{n + 1}", p) for n, p in enumerate(trace.facts["ports"])]
    assert [endpoints(call) for call in trace.records.calls("sendto", "recvfrom")] == [
        client + first,
        first + client,
        client + second,
        second + client,
    ]


def test_a_second_connect_replaces_the_cached_peer(spawner, query):
    trace = spawner.run(tracee("sockets.py", "reconnected_udp"), query)

    assert trace.records.calls("sendto").values("rport") == trace.facts["ports"]


def test_both_queries_read_the_same_state(tcptrace):
    steady = "state mss advmss pmtu options snd_wscale rcv_wscale bytes_received data_segs_in"

    def states(query):
        trace = tcptrace.run(tracee("sockets.py", "exchange", "tcp4"), "-v", f"--query={query}")
        receives = trace.records.calls("recvfrom").values("tcp")
        return [(sorted(tcp), [tcp[name] for name in steady.split()]) for tcp in receives]

    by_getfd = states("getfd")

    assert len(by_getfd) == 2
    assert states("diag") == states("auto") == by_getfd
