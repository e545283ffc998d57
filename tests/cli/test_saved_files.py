"""Files come as people keep them; and what is not a trace is refused by name."""

import gzip
import json
import pathlib
import re

import pytest
from harness.paths import SOURCE
from harness.processes import proc_status

TRACES = SOURCE / "tests/traces"
HEADER = "# tcptrace version=1 start=2026-12-25T23:59:58.000000+01:00 engine=ptrace\n"
LINE = "{} 7<a> sendto(3<TCP:[10.0.0.1:1->10.0.0.2:2]>) = 1 <0.000001> conn={} rtt=20.140ms fresh\n"
STOP = "# tcptrace stop=2026-12-26T00:00:02.000000+01:00\n"

each_format = pytest.mark.parametrize("name", ["version-1.log", "version-1.jsonl"])


@pytest.fixture
def read(tcptrace, tmp_path):
    def read(content, *options, **named):
        path = tmp_path / "saved"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tcptrace.replay([path], *options, **named)

    return read


def each_line(template):
    return lambda text: "".join(template.format(line) for line in text.splitlines())


KEPT_AS = {
    "CRLF": each_line("{}\r\n"),
    "CR": each_line("{}\r"),
    "blank lines": each_line("{}  \n\n"),
    "colour": each_line("\033[1;31m\033[K{}\033[0m\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzips joined": lambda text: b"".join(gzip.compress(t.encode()) for t in (text[:1], text[1:])),
    "gzip padded": lambda text: gzip.compress(text.encode()) + bytes(100_000),
    "gzipped UTF-16": lambda text: gzip.compress(text.encode("utf-16")),
    "notices": each_line("tcptrace: a notice\n{}\n"),
    "journalctl": lambda text: re.sub(r"(?m)^(?=.)", "Dec 25 10:15:02 web1 app[7]: ", text),
    "output with no newline": lambda text: re.sub(r"(?m)^(?=\S)", "50% ", text),
}


@each_format
def test_each_way_of_keeping_a_file_gives_the_clean_result(read, name):
    text = re.sub(r'(?<=[<"])python3', "py\U0001f40d", (TRACES / name).read_text())
    clean = read(text).text
    for way, change in KEPT_AS.items():
        kept = read(change(text))
        assert (kept.text, kept.stderr) == (clean, ""), way


@each_format
def test_the_services_own_lines_are_counted_in_one_notice(read, name):
    text = (TRACES / name).read_text()
    noise = '42\n10:15:02.101220 lost connection\n{"type":"start","msg":"up"}\n# comment\n\xff\n'
    lines = text.splitlines(keepends=True)
    mixed = read(noise + "".join(line + noise for line in lines[:20]) + "".join(lines[20:]))
    assert mixed.text == read(text).text
    assert re.fullmatch(r"tcptrace: skipped 105 lines .*line 1 of .*saved\)\n", mixed.stderr)


def test_a_run_goes_past_midnight(read):
    times = ["23:59:59.000000", "00:00:01.000000"]
    trace = read(HEADER + "".join(LINE.format(time, 1) for time in times) + STOP)
    first, second = trace.records.calls().values("ts_us")
    assert (first, second - first) == (1798239599_000000, 2_000000)


def test_appended_runs_keep_their_connections_apart(read):
    trace = read((HEADER + LINE.format("23:59:59.000000", 1) + STOP) * 3, "--by", "conn")
    assert trace.records.of("hist", by="conn").values("count") == [1, 1, 1]
    assert "partial" not in trace.text


def test_what_tail_leaves_is_dated_by_its_last_line(read):
    trace = read(LINE.format("23:59:59.000000", 1) + STOP)
    assert trace.records.calls().values("ts_us") == [1798239599_000000]
    assert "partial: the trace has lost its header" in trace.text


@each_format
def test_what_grep_leaves_is_reported_as_partial(read, name):
    lines = re.findall(r'.*accept4[("].*', (TRACES / name).read_text())
    trace = read("".join(f"file:{line}\n" for line in lines))
    assert len(trace.records.calls("accept4")) == len(lines) > 0
    assert "partial: the trace has lost its header" in trace.text
    assert "lost its header" in read(trace.text).text


@pytest.mark.parametrize(
    "content",
    [
        HEADER + (LINE.format("23:59:59.000000", 1) * 2)[: -len(".140ms fresh\n")],
        HEADER + (LINE.format("23:59:59.000000", 1) * 2)[: -len("\n")],
        gzip.compress((HEADER + LINE.format("23:59:59.000000", 1)).encode())[:-8],
        "20.140\n2",
    ],
    ids=["in a number", "at the newline", "gzip", "rtt log"],
)
def test_a_cut_line_is_not_believed(read, content):
    trace = read(content)
    assert (trace.records.histogram()["count"], trace.records.histogram()["max_us"]) == (1, 20140)
    assert "partial: the trace is cut off" in trace.text


def test_a_run_that_was_cut_off_ends_at_its_last_record(read):
    killed = HEADER + LINE.format("23:59:59.000000", 1)
    next_day = (killed + STOP.replace("\n", " dur=4000ms\n")).replace("26T", "27T")
    trace = read(killed + next_day.replace("25T", "26T"))
    assert trace.records.of("summary", section="totals").values("dur_us") == [1000000 + 4000000]
    assert "partial: the trace is cut off" in read(trace.text, format="text").text


def test_an_rtt_log_has_several_spellings(read):
    trace = read('rtt\n20\n 20.5 \n2e1\n"21"\n22 ms\n-1\n.5')
    values = [record["tcp"]["rtt_us"] for record in trace.records.of("sample")]
    assert values == [20000, 20500, 20000, 21000, 22000, 500]
    assert "skipped 2 lines" in trace.stderr


def test_what_is_not_a_trace_is_named(tcptrace, read):
    saved = TRACES / "version-1.jsonl"
    logged = [HEADER, "=== tcptrace report ===\n"]
    causes = [
        ("is empty", "\n"),
        ("only a summary", tcptrace.replay([saved], "-c", format="text").text),
        ("only a summary", tcptrace.replay([saved], "-c").text),
        ("is CSV", tcptrace.replay([saved], format="csv").text),
        ("HTML page", tcptrace.replay([saved], format="html").text),
        ("packet capture", b"\xd4\xc3\xb2\xa1\2\0\4\0"),
        ("packet capture", gzip.compress(b"\n\r\r\n\x1c\0\0\0")),
        ("strace", "10:15:02.101220 close(3<TCP:[10.0.0.1:1->10.0.0.2:2]>) = 0 <0.000010>\n"),
        ("strace", 'write(1, "a", 1)      = 1\n'),
        ("version 2", HEADER.replace("version=1", "version=2 new")),
        ("version 2", '{"type":"start","ts_us":1,"engine":{},"version":2}\n'),
        ("jq -c", '{\n  "type": "start",\n  "ts_us": 1\n}\n'),
        ("numbers as numbers", re.sub(r'"ts_us":(\d+)', r'"ts_us":"\1"', saved.read_text())),
        ("jq -j .log", "".join(json.dumps({"log": s}, separators=",:") + "\n" for s in logged)),
        ("zstd", b"\x28\xb5\x2f\xfd\0"),
        ("damaged", b"\x1f\x8b\x07 not deflate"),
        ("line 2: '20,5' has a comma", "20\n20,5\n"),
        ("not a trace", "hello\n"),
        ("line 2 is over 1 MiB", HEADER + "x" * (2**20 + 1) + "\n"),
    ]
    for cause, content in causes:
        stderr = read(content, status=1).stderr
        assert cause in stderr and stderr.count("\n") == 1


def test_an_endless_line_is_refused(tcptrace):
    assert "over 1 MiB" in tcptrace.replay([pathlib.Path("/dev/zero")], status=1).stderr


def test_memory_does_not_grow_with_the_trace(tcptrace):
    options = {"env": {"ASAN_OPTIONS": "quarantine_size_mb=0"}}
    replay = tcptrace.start("-r", "-", "-c", "--format=json", **options)
    block = "".join(LINE.format("23:59:59.000000", conn) for conn in range(1, 1001))

    def peak_kib_after(blocks):
        for _ in range(blocks):
            replay.send(block)
        return int(proc_status(replay.pid, "VmHWM").split()[0])

    replay.send(HEADER)
    early = peak_kib_after(50)
    assert peak_kib_after(250) - early < 2048
    assert '"count":300000' in replay.finish().stdout
