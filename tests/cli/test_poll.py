"""--engine=poll: samples over sock_diag, without touching the target."""

import pytest

from harness.paths import tracee
from harness.processes import tracer_of
from harness.records import Records
from harness.users import needs_root
from harness.waiting import wait_until

POLL = ["--engine=poll", "--poll-interval=10ms"]


def holder(*arguments):
    return tracee("engines/holder.py", *arguments)


def wait_for_sample(tracer, lport, **tcp):
    def found():
        samples = Records.parse(tracer.text()).of("sample", lport=lport)
        return Records(samples.values("tcp")).where(**tcp)

    wait_until(found, f"a sample with {tcp}")


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_samples_feed_the_histogram_and_the_connection_table(processes, tcptrace, address):
    target = processes.start(holder("exchanges", address))
    ports = target.read_json()
    tracer = tcptrace.attach(target.pid, *POLL)
    for count in (1, 2, 3):
        target.send()
        wait_for_sample(tracer, ports["client"], bytes_received=3000 * count)
    assert tracer_of(target.pid) == 0

    records = tracer.stop().records

    client, server = (records.one("conn", lport=ports[end]) for end in ("client", "server"))
    assert (client["role"], client["tx_bytes"], client["rx_bytes"]) == ("client", 300, 9000)
    assert (server["role"], server["tx_bytes"], server["rx_bytes"]) == ("server", 9000, 300)
    assert client["partial"] and client["end"] == "open" and client["raddr"] == address
    fresh = [sample for sample in records.of("sample") if sample["tcp"]["fresh"]]
    assert records.histogram()["count"] == len(fresh) >= 4
    assert records.one("start")["poll_interval_us"] == 10_000
    assert not records.calls()


def test_idle_connections_are_written_once_and_others_not_at_all(processes, tcptrace):
    target, other = (processes.start(holder("exchanges")) for _ in range(2))
    ports, _ = target.read_json(), other.read_json()

    trace = tcptrace.attach(target.pid, *POLL, "-d", "200ms").finish()

    expected = sorted([ports["client"], ports["server"]])
    assert sorted(trace.records.of("sample").values("lport")) == expected


def test_the_report_says_what_can_be_missed(tcptrace):
    report = tcptrace.run(["true"], "--engine=poll", format="text").text

    assert "connections shorter than its interval" in " ".join(report.split())


def test_a_close_ends_the_connection_and_a_fin_is_no_byte(processes, tcptrace):
    target = processes.start(holder("exchanges"))
    ports = target.read_json()
    tracer = tcptrace.attach(target.pid, *POLL)
    wait_for_sample(tracer, ports["server"])

    target.send("hang up")

    assert tracer.wait_for("conn", lport=ports["server"])["end"] == "gone"
    wait_for_sample(tracer, ports["client"], state="CLOSE_WAIT")
    target.finish()
    assert tracer.finish().records.one("conn", lport=ports["client"])["rx_bytes"] == 0


def test_changes_are_seen_among_many_connections(processes, tcptrace):
    target = processes.start(holder("many", 200))
    first = target.read_json()["first"]
    tracer = tcptrace.attach(target.pid, *POLL)
    wait_for_sample(tracer, first)

    target.send()

    wait_for_sample(tracer, target.read_json()["new"])
    records = tracer.stop().records
    assert len(records.of("conn", end="open")) == 400
    assert len(records.of("conn", end="gone")) + len(records.of("conn", end="peer-close")) == 2


def test_a_listener_that_drops_is_sampled(processes, tcptrace):
    target = processes.start(holder("overflow"))
    ports = target.read_json()
    tracer = tcptrace.attach(target.pid, *POLL)
    wait_for_sample(tracer, ports["first"])

    target.send()

    sample = tracer.wait_for("sample", lport=ports["port"])
    assert sample["drops"] >= 1 and sample["accept_queue"] == 1


def test_it_works_beside_a_debugger(tcptrace):
    debugger = tcptrace.spawn(holder("exchanges"))
    facts = debugger.process.read_json()
    assert tracer_of(facts["pid"]) != 0

    records = tcptrace.attach(facts["pid"], *POLL).stop().records

    assert len(records.of("conn", pid=facts["pid"])) == 2


def test_a_spawned_daemon_is_followed_to_its_end(tcptrace):
    tracer = tcptrace.spawn(holder("daemon"), *POLL, "-f")
    facts = tracer.process.read_json()
    wait_for_sample(tracer, facts["client"])

    assert tracer.finish().records.one("conn", lport=facts["client"])["pid"] == facts["pid"]


@pytest.mark.parametrize("options, count", [([], 0), (["-f"], 2)])
def test_running_children_are_sampled_only_with_f(processes, tcptrace, options, count):
    shell = processes.start(["sh", "-c", '"$@"; true', "sh", *holder("exchanges")])
    child = shell.read_json()["pid"]

    records = tcptrace.attach(shell.pid, *POLL, *options).stop().records

    assert records.of("conn").values("pid") == [child] * count


def test_a_spawned_commands_status_is_kept(tcptrace):
    tcptrace.run(["sh", "-c", "exit 7"], *POLL, status=7)


IN_NEW_NAMESPACE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@needs_root
def test_another_network_namespace_is_reached_or_refused_with_the_reason(processes, tcptrace, user):
    if processes.run([*IN_NEW_NAMESPACE, "true"], status=None).status != 0:
        pytest.skip("cannot make a network namespace")
    command = [*user.prefix, *user.tracee("engines/holder.py", "exchanges")]
    target = processes.start([*IN_NEW_NAMESPACE, *command])
    ports = target.read_json()

    assert tcptrace.attach(target.pid, *POLL).stop().records.one("conn", lport=ports["client"])

    refusal = user.tcptrace.call(*POLL, "-p", target.pid)
    assert refusal.status == 1 and "network namespace" in refusal.stderr


def test_an_ordinary_user_needs_no_privilege(processes, user):
    target = processes.start([*user.prefix, *user.tracee("engines/holder.py", "exchanges")])
    target.read_json()

    assert len(user.tcptrace.attach(target.pid, *POLL).stop().records.of("conn")) == 2
