"""--engine=bpf shows what ptrace shows, of its targets alone. The `query` fixture runs many more."""

import os
import pathlib
import re
import signal
import struct
import time

import pytest

from harness.paths import TCPTRACE, tracee
from harness.processes import fdinfo_of
from harness.system import IS_X86, has_linux, needs_linux, needs_x86
from harness.users import needs_bpf
from harness.waiting import wait_until
from lab import Peer
from safety import stop, wait_for_state
from test_evidence import assert_hang_is_explained, scenario
from test_preload import agreeing_programs, essence

BPF = "--engine=bpf"
pytestmark = needs_bpf


@pytest.fixture(params=["direct", "portable"])
def either_build(request, monkeypatch):
    """Runs the test also with the programs that kernels before 6.2 get."""
    if request.param == "portable":
        monkeypatch.setenv("TCPTRACE_BPF_PORTABLE", "1")


def hooked(*arguments):
    return tracee("engines/hooked.py", *arguments)


def in_one_order(trace):
    """The connections that one exit ends are written as the kernel gets to them."""
    trace.records.sort(key=lambda record: record["conn"] if record.get("end") == "exit" else 0)
    return trace


@agreeing_programs
@pytest.mark.parametrize("calls", ["%net,setup,send,recv,close", "close"])
def test_it_agrees_with_ptrace(tcptrace, free_port, either_build, program, calls):
    port = free_port()
    command = tracee(*(str(word).format(port=port) for word in program))

    traces = [tcptrace.run(command, "-e", calls, "-s", 12, *engine) for engine in ([], [BPF])]

    reference, hooks = (essence(in_one_order(trace)) for trace in traces)
    # It times the handshakes that ptrace has to estimate.
    assert hooks == [{**record, "estimated": None} for record in reference]
    assert reference or "udp" in str(program)
    assert traces[1].stderr == "" and not traces[1].records.of("lost")


def tcp_info_fields(info):
    """Decodes it by the offsets in tcp_fields.def."""
    table = (pathlib.Path(__file__).parents[2] / "src/event/tcp_fields.def").read_text()
    formats = {"U8": "B", "U16": "H", "U32": "I", "U64": "Q", "MS32": "I"}
    fields = {}
    for name, kind, place in re.findall(r"TCP_FIELD\((\w+), \w+, \w+, (\w+)\(([\d, ]+)\)", table):
        offset, *bits = map(int, place.split(","))
        if offset < len(info):
            (value,) = struct.unpack_from(formats.get(kind, "B"), info, offset)
            value = value >> bits[0] & (1 << bits[1]) - 1 if bits else value
            fields[name] = value * 1000 if kind == "MS32" else value
    return fields


def test_every_tcp_field_is_what_the_kernel_says(tcptrace, either_build):
    trace = tcptrace.run(hooked("tcp_info"), BPF, "-v", "-e", "getsockopt")

    shown = trace.records.calls("getsockopt", lport=trace.facts["port"])[-1]["tcp"]
    truth = tcp_info_fields(bytes.fromhex(trace.facts["info"]))
    assert shown.pop("state") == "ESTABLISHED" and shown.pop("fresh") is not None
    assert len(shown) > (50 if has_linux("6.7") else 45) and shown["bytes_received"] == 90_000
    for name, value in shown.items():
        if name.startswith("last_"):  # they count on, between the kernel's look and the hook's
            assert 0 <= value - truth[name] < 200_000, name
        else:
            assert value == truth[name], name


def test_no_field_that_is_shown_without_v_is_left_unread(tcptrace, either_build):
    trace = tcptrace.run(hooked("tcp_info"), BPF)

    shown = trace.records.one("conn", lport=trace.facts["port"])["tcp"]
    truth = tcp_info_fields(bytes.fromhex(trace.facts["info"]))
    assert shown["bytes_received"] >= 90_000 and len(shown) > 15
    for name in shown.keys() & truth.keys():
        # The close brings an ACK, so the times since the last may be zero by now.
        assert shown[name] or not truth[name] or name.startswith("last_"), name


@pytest.mark.parametrize("restarts", ["yes", "no"])
def test_a_call_that_a_signal_interrupts_is_one_call(tcptrace, restarts):
    trace = tcptrace.run(hooked("interrupted", restarts), BPF)

    call = trace.records.one("syscall", name="recvfrom")
    assert call["ret"] == trace.facts["result"] == (4 if restarts == "yes" else -1)
    assert call.get("errno") == (None if restarts == "yes" else "EINTR")
    assert call["dur_us"] > (350_000 if restarts == "yes" else 50_000)


def test_another_process_is_never_shown(processes, tcptrace):
    target, bystander = (processes.start(hooked("chatter")) for _ in range(2))
    target.read_line()
    bystander.read_line()
    tracer = tcptrace.attach(target.pid, BPF, "-f")
    for process in (bystander, target):
        process.send()
    bystander.read_line()

    port = target.read_json()["client"]
    target.finish()
    records = tracer.finish().records

    assert set(records.values("pid")) == {target.pid, None}
    assert records.one("conn", lport=port)["tx_bytes"] == 5


def flood_unread(processes, tcptrace, options):
    """The target makes more calls than the ring holds, while tcptrace is stopped."""
    target = processes.start(hooked("flood", 40_000))
    ports = target.read_json()
    tracer = tcptrace.attach(target.pid, BPF, *options(ports))
    stop(tracer.process)
    target.send()
    target.read_line()
    tracer.process.signal(signal.SIGCONT)
    return target, tracer, ports


def test_a_full_ring_is_counted_and_the_target_does_not_wait(processes, tcptrace):
    target, tracer, ports = flood_unread(processes, tcptrace, lambda _: [])
    wait_until(lambda: '"lost"' in tracer.text(), "the loss")
    target.finish()
    records = tracer.finish().records

    assert (
        records.of("lost").total("count") == 80_002 - len(records.calls("sendto", "recvfrom")) > 0
    )
    assert records.one("conn", lport=ports["calm"])["tx_bytes"] == 3
    hit = {records.one("conn", **{end: ports["busy"]})["conn"] for end in ("lport", "rport")}
    assert set(records.of("lost").values("conn")) == hit


@pytest.mark.parametrize("others", [[], ["-4", "-A", "127.0.0.0/9,::2", "-a", "127.0.0.1"]])
def test_what_the_filters_refuse_never_reaches_the_ring(processes, tcptrace, others):
    target, tracer, ports = flood_unread(
        processes, tcptrace, lambda ports: ["--lport", ports["calm"], *others]
    )
    target.finish()
    records = tracer.finish().records

    assert not records.of("lost")
    assert records.one("conn")["tx_bytes"] == records.one("syscall", op="send")["bytes"] == 3


@pytest.mark.parametrize("option", [["-6"], ["-A", "127.128.0.0/9"], ["-a", "2001:db8::/32"]])
def test_addresses_are_refused_in_the_kernel_too(processes, tcptrace, option):
    target, tracer, _ = flood_unread(processes, tcptrace, lambda _: option)
    target.finish()

    assert not tracer.finish().records.of("lost")


def test_kill_9_leaves_nothing_loaded(processes, tcptrace):
    target = processes.start(hooked("chatter"))
    target.read_line()
    tracer = tcptrace.attach(target.pid, BPF)
    text = fdinfo_of(tracer.process.pid)
    loaded = set(re.findall(r"^(prog|map)_id:\s*(\d+)", text, re.MULTILINE))

    def still_loaded():
        return [
            (kind, id)
            for kind, id in loaded
            if processes.run(hooked("is_loaded", kind, id)).stdout == "True\n"
        ]

    assert len(still_loaded()) == len(loaded) > 10
    tracer.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_until(lambda: not still_loaded(), "the programs and maps to go")
    target.send()
    assert target.read_json()["client"]


def test_it_runs_inside_a_pid_namespace_with_the_ids_of_that(tcptrace):
    inside = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    tracer = tcptrace.spawn(hooked("chatter"), BPF, prefix=inside)
    pid = tracer.process.read_json()["pid"]

    assert set(tracer.finish().records.calls().values("pid")) == {pid} and pid < 20


def test_an_ordinary_user_is_told_why_and_what_to_use(user):
    result = user.tcptrace.call(BPF, "true")

    assert (result.status, result.stderr) == (
        1,
        "tcptrace: cannot use --engine=bpf: it needs root, or CAP_BPF with CAP_PERFMON; "
        "use --engine=ptrace\n",
    )


@needs_linux("5.11")  # before that, maps count against ulimit -l
def test_two_capabilities_are_enough(user, processes):
    capabilities = [f"--{kind}-caps=+bpf,+perfmon" for kind in ("inh", "ambient")]
    program = [*user.prefix, *capabilities, user.copy(TCPTRACE), BPF, "-c", "--"]

    assert "RTT sample" in processes.run([*program, *user.tracee("every_call")]).stderr


def test_a_user_namespace_gets_one_line(tcptrace):
    result = tcptrace.call(BPF, "true", prefix=["unshare", "--user", "--map-root-user"])

    assert result.status == 1
    assert re.fullmatch("tcptrace: .* a user namespace; use --engine=ptrace\n", result.stderr)


def test_auto_takes_bpf_where_it_can_and_says_which(tcptrace, user):
    traces = [
        tcptrace.run(["true"], "--engine=auto"),
        tcptrace.run(["true"], "--engine=auto", "-k"),
        user.tcptrace.run(["true"], "--engine=auto"),
    ]

    engines = [trace.records.one("start")["engine"] for trace in traces]
    assert engines == ["bpf", "ptrace", "ptrace"]
    assert all(f"using --engine={name}" in trace.stderr for name, trace in zip(engines, traces))
    assert "since -k" in traces[1].stderr and "CAP_BPF" in traces[2].stderr


def test_a_reset_is_shown_when_it_happens(tcptrace):
    tracer = tcptrace.spawn(hooked("reset_while_idle"), BPF)
    port = tracer.process.read_json()["client"]

    sample = tracer.wait_for("sample", lport=port)
    records = tracer.finish().records

    assert sample["tcp"]["state"] == "CLOSE"
    assert sample["ts_us"] <= records.one("syscall", name="close", rport=port)["ts_us"] + 100_000
    assert records.one("conn", lport=port)["end"] == "reset"


def test_so_is_that_of_an_older_connection_with_no_calls(processes, tcptrace):
    target = processes.start(hooked("reset_after_attach"))
    port = target.read_json()["client"]
    tracer = tcptrace.attach(target.pid, BPF)
    target.send()

    sample = tracer.wait_for("sample", lport=port)

    assert sample["tcp"]["state"] == "CLOSE"
    assert (
        sample["ts_us"] <= tracer.wait_for("syscall", name="close", rport=port)["ts_us"] + 100_000
    )


def test_each_retransmit_has_a_sample(processes, tcptrace, make_lab):
    lab = make_lab(Peer(rtt_ms=4, loss=0.1))
    port = processes.start([*lab.far, *tracee("echo.py", "serve", "::")]).read_json()["port"]
    client = hooked("converse_until_resent", lab.peers[0].v4, port, 3)

    def lacking():
        records = tcptrace.run(client, BPF, prefix=lab.near).records
        resent = records.one("conn")["retrans"]
        counts = {sample["tcp"]["retrans"] for sample in records.of("sample")}
        before = records.one("connected")["tcp"]["retrans"]
        assert resent - before >= 3
        return set(range(before + 1, resent + 1)) - counts

    # About 1 retransmit in 500 has none on a busy machine: see doc/engines.md.
    assert not lacking() or not lacking()


def test_a_call_that_began_before_the_attach_has_no_duration(processes, tcptrace):
    server = processes.start(tracee("echo.py", "serve", "::"))
    port = server.read_json()["port"]
    wait_for_state(server.pid, "S")
    tracer = tcptrace.attach(server.pid, BPF)

    processes.run(tracee("echo.py", "converse", port, 1, "127.0.0.1"))

    accept = tracer.wait_for("syscall", op="accept")
    assert "dur_us" not in accept and accept["lport"] == port


def test_a_duration_ends_the_trace_of_an_idle_target_on_time(processes, tcptrace):
    target = processes.start(hooked("chatter"))
    target.read_line()

    def length_us():
        return tcptrace.attach(target.pid, BPF, "-d", 0.1).finish().records.one("stop")["dur_us"]

    wait_until(lambda: 100_000 <= length_us() < 900_000, "an end before the next round of checks")


def test_thread_times(tcptrace):
    records = tcptrace.run(scenario("spend_time"), BPF).records

    computed, polled, slept = (records.one("syscall", op="send", ret=size) for size in (2, 3, 4))
    assert records.one("start")["thread_times"]
    assert computed["cpu_us"] >= 85_000 and "polled_us" not in computed  # less a tick
    assert polled["polled_us"] >= 95_000 and polled.get("cpu_us", 0) < 50_000
    assert "polled_us" not in slept


@needs_linux("5.16")  # for wchan
def test_a_poll_counts_from_the_attach(processes, tcptrace):
    target = processes.start(scenario("poll_then_send"))
    target.read_json()
    wait_until(lambda: "poll" in pathlib.Path(f"/proc/{target.pid}/wchan").read_text(), "its poll")
    tracer = tcptrace.attach(target.pid, BPF)
    tracer.wait_for("blocked", name="poll" if IS_X86 else "ppoll")
    time.sleep(0.1)
    target.finish()

    records = tracer.finish().records

    assert 100_000 <= records.one("syscall", op="send")["polled_us"] < records.one("stop")["dur_us"]


@needs_linux("5.16")  # for wchan
def test_a_hung_process_explains_itself(processes, tcptrace, tmp_path):
    target = processes.start(scenario("hang"), cwd=tmp_path)
    facts = target.read_json()
    wait_until(lambda: "pipe" in pathlib.Path(f"/proc/{target.pid}/wchan").read_text(), "its read")
    tracer = tcptrace.attach(target.pid, BPF)
    tracer.wait_for("sample", fd=facts["server"], inq=7, role="server")
    assert "dur_us" not in tracer.wait_for("pending", tid=facts["recv"], name="recvfrom")

    assert_hang_is_explained(tracer.stop().records.of("blocked", dur_us=None), facts)


@needs_linux("6.3")
@pytest.mark.parametrize("format", ["json", "text"])
def test_io_uring_has_its_bytes_and_exchanges(tcptrace, either_build, format):
    options = ["-f", "-e", "%net,send,recv,close,exchange"]
    trace = tcptrace.run(tracee("engines/ring", 20), BPF, *options, format=format)

    records = tcptrace.replay([trace.path]).records

    client, server = (records.one("conn", role=role) for role in ("client", "server"))
    assert (client["tx_bytes"], client["rx_bytes"], client["end"]) == (100, 140, "close")
    assert (server["tx_bytes"], server["rx_bytes"], server["end"]) == (140, 100, "peer-close")
    assert "partial" not in client and records.one("connected")["dur_us"] > 0
    asked = records.of("exchange", role="client", outcome="answered", tx_bytes=5, rx_bytes=7)
    assert len(asked) == 20 and min(asked.values("dur_us")) >= 2000
    served = records.of("exchange", role="server", outcome="answered")
    assert served.values("fd") == [None] * 20
    assert len(records.calls("send", lport=server["lport"], fd=None, bytes=7)) == 20


@pytest.mark.parametrize("program", ["abi", pytest.param("abi-m32", marks=needs_x86)])
def test_payload_is_gathered_from_iovecs_of_either_width(tcptrace, either_build, program):
    records = tcptrace.run(tracee(f"safety/{program}", "libc"), BPF, "-s", 9).records

    assert records.calls("writev", "recvmsg").values("data") == ["hello", "hello"]


def test_the_first_choice_of_programs_loads(tcptrace):
    result = tcptrace.call(BPF, "-o", "/dev/null", "true", prefix=["env", "TCPTRACE_BPF_LOG=1"])

    is_recent = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 2)
    assert result.status == 0 and (result.stderr == "" or not is_recent)
