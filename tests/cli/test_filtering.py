"""Options that limit the lines, and those that limit the report too."""

import pytest

from harness.paths import tracee

LOOPBACK_4 = {"tcp4 client", "tcp4 server", "dual client", "dual server"}
OTHER = {"other client", "other server"}  # from 127.0.0.3 to 127.0.0.2
LOOPBACK_6 = {"tcp6 client", "tcp6 server"}


@pytest.mark.parametrize(
    "options, expected",
    [
        ("-4", LOOPBACK_4 | OTHER),
        ("-6", LOOPBACK_6),
        ("-A 127.0.0.1", LOOPBACK_4),
        ("-A 127.0.0.2", {"other client"}),
        ("-a 127.0.0.2", {"other server"}),
        ("--raddr 127.0.0.2/31", OTHER),
        ("--laddr 127.0.0.3,::1", {"other client"} | LOOPBACK_6),
        ("-A ::/120", LOOPBACK_6),
        ("-a 127.0.0.0/8 -A 127.0.0.3", {"other server"}),
        ("-A 198.51.100.0/24", set()),
    ],
)
def test_address_filters(tcptrace, options, expected):
    trace = tcptrace.run(tracee("sockets.py", "each_kind"), *options.split())

    names = {
        ends[f"{end}_fd"]: f"{kind} {end}"
        for kind, ends in trace.facts.items()
        for end in ("client", "server")
    }
    assert {names[fd] for fd in trace.records.calls("sendto").values("fd")} == expected
    assert len(trace.records.of("conn")) == len(expected)


@pytest.mark.parametrize(
    "option, value, field, chosen",
    [
        ("-P", "{1}", "rport", [1]),
        ("--rport", "{0},{2}", "rport", [0, 2]),
        ("--lport", "{1}", "lport", [1]),
        ("--lport", "{0}-{1}", "lport", [0, 1]),
    ],
)
def test_port_filters_limit_lines_and_report(tcptrace, free_port, option, value, field, chosen):
    ports = sorted(free_port() for _ in range(3))

    records = tcptrace.run(
        tracee("sockets.py", "call_ports", *ports), option, value.format(*ports), "--by", field
    ).records

    seen = {call[field] for call in records.calls()}
    assert seen & set(ports) == {ports[i] for i in chosen}
    # A client's own port can fall inside a range.
    assert all(ports[chosen[0]] <= port <= ports[chosen[-1]] for port in seen)
    assert set(records.of("hist", metric="rtt", by=field).values("group")) == set(map(str, seen))


def test_z_shows_only_failures_and_keeps_the_report(tcptrace, free_port):
    command = tracee("sockets.py", "failure_among_successes", free_port())

    records = tcptrace.run(command, "-Z").records

    assert [(c["name"], c["errno"]) for c in records.calls()] == [("connect", "ECONNREFUSED")]
    assert records.of("connected").values("failed") == [True]
    assert records.histogram()["count"] >= 2


def test_slower_shows_only_slow_calls_and_keeps_the_report(tcptrace):
    command = tracee("sockets.py", "slow_receive", 300_000)

    records = tcptrace.run(command, "--slower", "250ms").records

    assert records.one("syscall", errno="EAGAIN")
    assert min(records.calls().values("dur_us")) >= 250_000
    assert records.histogram()["count"] >= 2
