"""Runs workloads untraced, under tcptrace and under its peers, in turn, and prints their ratios.

A ratio is taken within each round, so that a machine whose speed drifts favours nobody. What is
printed is the median over the rounds, with the lowest and the highest. From six rounds on, the
median's 95% confidence interval follows: a difference whose interval holds 1 may be noise.
"""

import argparse
import contextlib
import dataclasses
import math
import pathlib
import shutil
import statistics
import sys
import tempfile

from harness.paths import TCPTRACE
from harness.processes import Processes
from rig import UNTRACED, Rig, bpftrace, perf_trace, strace, tcptrace

PRELOAD = "--engine=preload"
BPF = "--engine=bpf"
POLL = "--engine=poll"
NEEDED = ["strace", "ltrace", "jq", "wrk", "nginx", "redis-server", "redis-benchmark", "taskset"]
NEEDED += ["perf", "bpftrace"]


@dataclasses.dataclass
class Row:
    name: str
    unit: str  # what one run's time is for
    cases: dict  # label -> a function from a Rig to a Run
    ratios: list  # (a, b): how many times as fast a is as b
    differences: list = ()  # (a, b): how much longer a takes than b


def run(method, *arguments, **options):
    return lambda rig: method(rig, *arguments, **options)


def spawned(name, *workload, prefix=()):
    tools = {
        "untraced": UNTRACED,
        "tcptrace": tcptrace("-f"),
        "tcptrace -e accept": tcptrace("-f", "-e", "accept"),  # the same stops, and nothing else
        "strace": strace("-f"),
        "preload": tcptrace("-f", PRELOAD),
    }
    cases = {key: run(Rig.spawn, tool, *workload, prefix=prefix) for key, tool in tools.items()}
    return Row(
        name,
        "in all",
        cases,
        [(label, "strace") for label in tools if label not in ("untraced", "strace")],
    )


def server(name, method):
    cases = {
        "untraced": run(method, UNTRACED),
        "tcptrace": run(method, tcptrace()),
        "strace": run(method, strace("-f")),
        "seccomp -e accept": run(method, tcptrace("-f", "-e", "accept", "--seccomp-bpf"), False),
        "preload": run(method, tcptrace("-f", PRELOAD), False),
        "preload -e accept": run(method, tcptrace("-f", "-e", "accept", PRELOAD), False),
        "poll": run(method, tcptrace(POLL)),
    }
    kept = [(label, "untraced") for label in cases if label != "untraced"]
    return Row(name, "a request", cases, [("tcptrace", "strace"), *kept])


def hooked(kind):
    cases = {
        "bpf": run(Rig.briefly, kind, tcptrace(BPF)),
        "bpf -c": run(Rig.briefly, kind, tcptrace(BPF, "-c")),
        "hooks of bpf": run(Rig.briefly, kind, tcptrace(BPF), hooks_alone=True),
        "hooks of bpf -c": run(Rig.briefly, kind, tcptrace(BPF, "-c"), hooks_alone=True),
        "bpf --requests -c": run(Rig.briefly, kind, tcptrace(BPF, "--requests", "-c")),
        "bpf -c -e %net": run(Rig.briefly, kind, tcptrace(BPF, "-c", "-e", "%net")),
        "bystander of bpf": run(Rig.briefly, kind, tcptrace(BPF), as_bystander=True),
        "bystander of bpf -c": run(Rig.briefly, kind, tcptrace(BPF, "-c"), as_bystander=True),
        "perf trace": run(Rig.briefly, kind, perf_trace()),
        "bpftrace": run(Rig.briefly, kind, bpftrace()),
        "strace": run(Rig.briefly, kind, strace("-f")),
    }
    return Row(f"eBPF on {kind}", "a request", cases, [])


def hooked_tls():
    cases = {
        f"bpf {option} -c": run(Rig.briefly, "https", tcptrace(BPF, option, "-c"))
        for option in ("--requests", "--tls")
    }
    return Row("eBPF on nginx with TLS", "a request", cases, [])


def hooked_calls():
    def calls(tool, prefix=()):
        return run(Rig.spawn, tool, "calls", 100_000, 0, prefix=prefix)

    cases = {
        "untraced": calls(UNTRACED),
        "syscall hooks": calls(tcptrace(BPF, "-c")),
        "socket hooks": calls(tcptrace(BPF, "-c"), ["env", "TCPTRACE_BPF_SOCKET_HOOKS=1"]),
    }
    added = [(label, "untraced") for label in cases if label != "untraced"]
    return Row("eBPF on one thread's calls", "a call", cases, [], added)


def hooked_steadily():
    tools = {"bpf": tcptrace(BPF), "bpf -c": tcptrace(BPF, "-c")}
    cases = {label: run(Rig.steadily, tool, 100_000, 5) for label, tool in tools.items()}
    return Row("eBPF at 100,000 calls a second, with none lost", "a call", cases, [])


def pipeline():
    tools = {"every line": tcptrace(PRELOAD), "-c": tcptrace(PRELOAD, "-c")}
    cases = {label: run(Rig.pipeline, tool, 100_000, 1) for label, tool in tools.items()}
    return Row("the pipeline, behind preload", "of CPU a call", cases, [])


def idle_connections():
    tools = {"tcptrace": (tcptrace(), 3000), "diag": (tcptrace("--query=diag"), 500)}
    tools["strace"] = (strace("-f"), 20)
    cases = {
        f"{label}, {idle} idle": run(Rig.connections, tool, count, idle)
        for label, (tool, count) in tools.items()
        for idle in (0, 10000)
    }
    ratios = [(f"{label}, 0 idle", f"{label}, 10000 idle") for label in tools]
    return Row("new connections beside idle ones", "a connection", cases, ratios)


def idle_threads():
    tools = {"tcptrace": (tcptrace("-f"), 20000), "strace": (strace("-f"), 2000)}
    cases = {
        f"{label}, {idle} idle": run(Rig.spawn, tool, "idle-threads", count, idle)
        for label, (tool, count) in tools.items()
        for idle in (10, 5000)
    }
    ratios = [(f"{label}, 10 idle", f"{label}, 5000 idle") for label in tools]
    return Row("one busy thread among idle threads", "in all", cases, ratios)


def duel(name, workload, ours, theirs):
    cases = {"tcptrace": run(Rig.spawn, ours, *workload)}
    cases[theirs[0]] = run(Rig.spawn, theirs, *workload)
    return Row(name, "in all", cases, [("tcptrace", theirs[0])])


def functions(threads):
    ours = tcptrace("--func", "measured_function")
    theirs = ["ltrace", "-f", "-c", "-L", "-x", "measured_function"]
    return duel(f"functions: 8,000 calls in {threads}", ("functions", 8000, threads), ours, theirs)


def replay(scratch):
    def reading(kind, *command):
        return lambda rig: rig.command([*command, rig.record(scratch / "saved", 10**6)[kind]])

    cases = {
        "text": reading("text", *tcptrace("-c", "-r")),
        "json": reading("json", *tcptrace("-c", "-r")),
        "jq": reading("json", "jq", "select(.tcp.fresh) | .tcp.rtt_us"),
    }
    return Row("replay of a million lines", "in all", cases, [("text", "jq"), ("json", "jq")])


def watching():
    cases = {
        "tcptrace, none": run(Rig.watch_idle, tcptrace(), 0),
        "tcptrace, 10000": run(Rig.watch_idle, tcptrace(), 10000),
        "poll, 10000": run(Rig.watch_idle, tcptrace(POLL), 10000),
    }
    return Row("watching quiet connections", "of CPU a second", cases, [])


def all_rows(scratch):
    return [
        spawned("50,000 sends", "sends", 50000, 0),
        spawned("25,000 ping-pongs", "ping-pong", 25000, 0),
        spawned("25,000 ping-pongs, one CPU", "ping-pong", 25000, 0, prefix=["taskset", "-c", 0]),
        server("redis-server", Rig.redis),
        server("keep-alive nginx", Rig.nginx),
        hooked("redis"),
        hooked("nginx"),
        hooked_tls(),
        hooked_calls(),
        hooked_steadily(),
        pipeline(),
        idle_connections(),
        idle_threads(),
        duel("stacks: 1,000 of 36 frames", ("deep-stack", 1000, 0), tcptrace("-k"), strace("-k")),
        functions(1),
        functions(8),
        replay(scratch),
        watching(),
    ]


def measure(case, scratch, program):
    """Returns the Run, and whether tcptrace had a part in it."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        with contextlib.redirect_stdout(None), contextlib.closing(Processes(folder)) as processes:
            rig = Rig(processes, folder, program)
            return case(rig), rig.ran_tcptrace


def other(label):
    return f"{label} (other)"


def measure_rounds(cases, scratch, other_program, count):
    """The two builds take turns to go first, as a run leaves warm caches and closing sockets."""
    rounds = [{} for _ in range(count)]
    for number, runs in enumerate(rounds):
        for label, case in cases.items():
            other_is_first = number % 2 and other(label) in rounds[0]
            if other_is_first:
                runs[other(label)], _ = measure(case, scratch, other_program)
            runs[label], ran_tcptrace = measure(case, scratch, TCPTRACE)
            if other_program and ran_tcptrace and not other_is_first:
                runs[other(label)], _ = measure(case, scratch, other_program)
    return rounds


def format_time(seconds):
    scale, unit = next(p for p in ((1, "s"), (1e-3, "ms"), (0, "us")) if seconds >= p[0])
    return f"{seconds / (scale or 1e-6):.3g} {unit}"


def median_interval(values):
    """By ranks, which assumes nothing about the noise. None if there are too few values."""
    values = sorted(values)
    outside = 0
    while sum(math.comb(len(values), i) for i in range(outside + 1)) <= 0.025 * 2 ** len(values):
        outside += 1
    return (values[outside - 1], values[-outside]) if outside else None


def format_ratios(ratios, spec):
    text = f"{statistics.median(ratios):{spec}} ({min(ratios):{spec}} to {max(ratios):{spec}}"
    if interval := median_interval(ratios):
        text += f"; median within {interval[0]:{spec}} to {interval[1]:{spec}}"
    return text + ")"


def report(row, rounds):
    print(f"\n{row.name}")
    for label in rounds[0]:
        runs = [each[label] for each in rounds]
        line = f"  {label:32} {format_time(statistics.median(r.seconds for r in runs))} {row.unit}"
        if runs[0].cpu_seconds is not None:
            line += f", {format_time(statistics.median(r.cpu_seconds for r in runs))} of CPU"
        if runs[0].tool_seconds is not None:
            line += f", {format_time(statistics.median(r.tool_seconds for r in runs))} in the tool"
        if runs[0].resident_bytes is not None:
            line += f", {max(r.resident_bytes for r in runs) / 1e6:.0f} MB beside the ring"
        if runs[0].untraced_seconds is not None:
            kept = [r.untraced_seconds / r.seconds for r in runs]
            line += f"; keeps {format_ratios(kept, '.0%')}"
        print(line, flush=True)
    for slow, fast in (pair for pair in row.differences if set(pair) <= rounds[0].keys()):
        added = sorted((each[slow].seconds - each[fast].seconds) * 1e9 for each in rounds)
        print(
            f"  {slow} adds {statistics.median(added):.0f} ns ({added[0]:.0f} to {added[-1]:.0f})"
        )
    pairs = [*row.ratios, *((label, other(label)) for label in row.cases)]
    for fast, slow in (pair for pair in pairs if set(pair) <= rounds[0].keys()):
        if any(each[fast].seconds == 0 for each in rounds):
            continue  # An idle tool may use no CPU at all.
        ratios = [each[slow].seconds / each[fast].seconds for each in rounds]
        print(f"  {fast}, times as fast as {slow}: {format_ratios(ratios, '.2f')}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--without", action="append", default=[], help="skip cases with this word")
    parser.add_argument("--beside", type=pathlib.Path, help="another build's tcptrace to run too")
    options = parser.parse_args()
    other_program = options.beside and options.beside.resolve()
    if missing := [p for p in NEEDED if not (shutil.which(p) or shutil.which(p, path="/usr/sbin"))]:
        sys.exit(f"bench: install these first: {' '.join(missing)}")

    with tempfile.TemporaryDirectory(prefix="tcptrace-bench-") as name:
        scratch = pathlib.Path(name)
        scratch.chmod(0o755)
        for row in all_rows(scratch):
            if options.words and not any(word in row.name for word in options.words):
                continue
            cases = {k: v for k, v in row.cases.items() if not any(w in k for w in options.without)}
            report(row, measure_rounds(cases, scratch, other_program, options.rounds))


if __name__ == "__main__":
    main()
