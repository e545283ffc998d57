"""Where a live trace goes, and what its lines hold."""

import json
import re

import pytest

from harness.paths import tracee
from harness.waiting import wait_until

HEADER = "# tcptrace version=1 "
LINE_START = r"^\d\d:\d\d:\d\d\.\d{6} "
HISTOGRAM_TITLE = "All Addresses = *******"


def exchange(kind="tcp4"):
    return tracee("sockets.py", "exchange", kind)


def test_a_spawned_command_keeps_standard_output(tcptrace):
    result = tcptrace.call(*exchange())

    assert json.loads(result.stdout)["lport"]
    assert result.stderr.startswith(HEADER)
    assert "sendto(" in result.stderr and HISTOGRAM_TITLE in result.stderr


def test_o_dash_is_standard_output(tcptrace):
    result = tcptrace.call("-o", "-", "--", "true")

    assert result.stdout.startswith(HEADER)
    assert result.stderr == ""


def test_an_attach_writes_to_standard_output(processes, tcptrace, tmp_path):
    target = processes.start(exchange())
    path = tmp_path / "trace"
    with path.open("w") as output:
        tracer = tcptrace.start("-p", target.read_json()["pid"], stdout=output)
    wait_until(path.read_text, "the header")
    target.finish()

    assert tracer.wait() == 0
    text = path.read_text()
    assert text.startswith(HEADER) and text.count(" sendto(") == 2 and HISTOGRAM_TITLE in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "name, start", [("t.log", HEADER), ("t.json", "{"), ("t.jsonl", "{"), ("t.csv", "type,")]
)
def test_the_extension_chooses_the_format(tcptrace, tmp_path, name, start):
    assert tcptrace.call("-o", tmp_path / name, "true").status == 0
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize("options, runs", [([], 1), (["--append"], 2)])
def test_o_replaces_unless_told_to_append(tcptrace, tmp_path, options, runs):
    for _ in range(2):
        tcptrace.call(*options, "-o", tmp_path / "trace", "true")

    assert (tmp_path / "trace").read_text().count(HEADER) == runs


@pytest.mark.parametrize(
    "kind, socket",
    [
        ("tcp4", "TCP:[127.0.0.1:{lport}->127.0.0.1:{rport}]"),
        ("tcp6", "TCPv6:[[::1]:{lport}->[::1]:{rport}]"),
        ("udp4", "UDP:[127.0.0.1:{lport}->127.0.0.1:{rport}]"),
        ("socketpair", "UNIX:[{inodes[0]}->{inodes[1]}]"),
    ],
)
def test_a_text_line_writes_the_socket_as_strace_does(tcptrace, kind, socket):
    trace = tcptrace.run(exchange(kind), format="text")

    facts = trace.facts
    call = re.escape(f"sendto({facts['client_fd']}<{socket.format(**facts)}>, 5) = 5 ")
    line = re.search(
        rf"{LINE_START}{facts['pid']}<python.*> {call}<\d\.\d{{6}}>(.*)", trace.text, re.M
    )
    assert line, trace.text
    assert bool(re.search(r" rtt=\d+\.\d{3}ms", line[1])) == kind.startswith("tcp")


@pytest.mark.parametrize("format", ["text", "json"])
def test_traces_hold_no_payload_unless_asked(tcptrace, format):
    assert not re.search(r"hel(?!d)", tcptrace.run(exchange(), format=format).text)

    text = tcptrace.run(exchange(), "-s", "3", format=format).text
    assert text.count('"hel"') == 2 and "hell" not in text


def test_payload_is_escaped(tcptrace):
    text = tcptrace.run(exchange(), "-s", "100", format="text").text

    assert text.count(r'"a \"b\"\\\r\n') == 2
    assert text.isascii() and all(line.isprintable() for line in text.split("\n"))


def test_v_adds_the_other_tcp_fields(tcptrace):
    plain, verbose = (
        tcptrace.run(exchange(), *options).records.calls("recvfrom")[-1]["tcp"]
        for options in ([], ["-v"])
    )

    assert {"state", "rtt_us", "rttvar_us", "min_rtt_us", "cwnd", "retrans"} <= plain.keys()
    assert {"rto_us", "pmtu", "pacing_rate"} <= verbose.keys() - plain.keys()
    assert (verbose["bytes_sent"], verbose["bytes_received"]) == (5, 11)
    assert " pmtu=" in tcptrace.run(exchange(), "-v", format="text").text


@pytest.mark.parametrize(
    "options, lines, report",
    [([], True, True), (["-c"], False, True), (["--no-summary"], True, False)],
)
def test_lines_and_report_can_each_be_left_out(tcptrace, options, lines, report):
    text = tcptrace.run(exchange(), *options, format="text").text
    records = tcptrace.run(exchange(), *options).records

    assert bool(re.search(LINE_START, text, re.M)) == bool(records.calls()) == lines
    assert (HISTOGRAM_TITLE in text) == bool(records.of("hist")) == report


def test_options_from_strace_habit_are_accepted(tcptrace):
    habits = "-t -tt -T -y -yy --extension".split()

    assert len(tcptrace.run(exchange(), *habits).records.calls("sendto")) == 2
