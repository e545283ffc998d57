"""Thousands of threads and connections. With -s, pytest shows the figures."""

import collections
import json
import signal
import statistics

from harness.paths import TCPTRACE, tracee
from harness.processes import proc_status
from safety import size, start_ready

TIMEOUT_SECONDS = size(60, 1200)
CALLS_PER_THREAD = 40
GROUP_LIMIT = 1000


def crowd(*scenario):
    return tracee("safety/crowd", *scenario)


def run_round(target):
    target.send()
    assert target.read_line(TIMEOUT_SECONDS) == "done"


def test_no_thread_is_starved(processes, tcptrace):
    threads = size(300, 5000)
    target = start_ready(processes, crowd("busy_threads", threads))
    tracer = tcptrace.attach(target.pid)
    run_round(target)
    tracer.process.signal(signal.SIGINT)
    assert tracer.process.wait() == 0

    with tracer.path.open() as lines:
        calls = collections.Counter(r["tid"] for r in map(json.loads, lines) if r.get("ret") == -1)
    shares = sorted(calls.values())
    print(f"calls a thread: {shares[0]} to {shares[-1]}, median {statistics.median(shares)}")
    assert (len(shares), sum(shares)) == (threads, threads * CALLS_PER_THREAD)
    assert shares[0] >= CALLS_PER_THREAD / 4


def test_more_connections_than_tcptrace_may_have_descriptors(processes, tcptrace, query):
    sockets = size(1500, 10_000)
    target = start_ready(processes, crowd("hold_sockets", sockets))
    tracer = tcptrace.attach(target.pid, query, prefix=["prlimit", "--nofile=1024"])
    run_round(target)
    records = tracer.stop().records

    calls, conns = records.calls(), records.of("conn")
    assert len(set(calls.values("conn"))) == len(calls) == len(conns) == sockets
    assert all(call["tcp"]["rtt_us"] > 0 for call in calls)
    assert all(conn["tx_bytes"] + conn["rx_bytes"] == 1 for conn in conns)


def test_memory_stays_flat_under_connections_from_many_addresses(processes, tcptrace):
    count = size(9000, 500_000)
    target = start_ready(processes, crowd("churn", count))
    tracer = tcptrace.attach(target.pid, "-Z", "-B")
    peaks_mb = []
    for _ in range(2):
        run_round(target)
        peaks_mb.append(int(proc_status(tracer.process.pid, "VmHWM").split()[0]) / 1024)
    print(f"peak memory halfway and at the end: {peaks_mb} MB")
    records = tracer.stop().records

    groups = records.of("hist", metric="rtt", by="raddr")
    assert len(groups) <= GROUP_LIMIT + 1
    assert groups.one(group="other")["count"] >= count - GROUP_LIMIT
    assert groups.total("count") == records.histogram()["count"] >= 2 * count
    # AddressSanitizer holds freed memory back.
    if b"__asan_init" not in TCPTRACE.read_bytes():
        assert peaks_mb[1] < min(32, peaks_mb[0] + 1)
