"""--func, --flow and --resolver."""

import collections
import json
import os
import re
import signal
import subprocess

import pytest

from harness.paths import built
from harness.processes import tracer_of
from harness.waiting import wait_until

CYCLES = 100 if os.environ.get("TCPTRACE_FULL") else 20


def shapes(mode, build=""):
    return [built(f"functions/shapes{build}"), mode]


def counts(trace):
    return dict(collections.Counter(trace.records.of("func", entering=None).values("name")))


@pytest.fixture
def spinner(processes):
    """Eight threads that call mk_leaf. Afterwards, it must still be well."""
    target = processes.start(shapes("spin"))
    assert target.read_line() == "ready"
    yield target
    wait_until(lambda: tracer_of(target.pid) == 0, "the detach")
    result = target.finish()
    assert (result.status, result.stdout) == (0, "survived\n"), result.stderr


@pytest.mark.parametrize("build", ["", "-static", "-fixed"])
@pytest.mark.parametrize("mode", ["threads", "recursion", "tail", "forks", "signals"])
def test_every_call_is_counted_and_timed(tcptrace, mode, build):
    trace = tcptrace.run(shapes(mode, build), "-f", "--func", "mk_*")
    assert counts(trace) == trace.facts
    assert all(0 <= r["self_us"] <= r["dur_us"] for r in trace.records.of("func"))


def test_counts_hold_in_every_spawn_mode(spawner):
    trace = spawner.run(shapes("signals"), "--func", "mk_*")
    assert counts(trace) == trace.facts


def test_recursion_has_its_depths(tcptrace):
    calls = tcptrace.run(shapes("recursion"), "--func", "mk_*").records.of("func")
    assert collections.Counter(calls.values("depth")) == {d: 2**d for d in range(7)}


def test_children_that_are_not_followed_are_unharmed_and_not_counted(tcptrace):
    trace = tcptrace.run(shapes("forks"), "--func", "mk_*", "--func", "libc*:execve")
    assert counts(trace) == {"mk_fork": 1, "mk_leaf": 10}


@pytest.mark.parametrize("build", ["", "-static"])
def test_a_call_left_by_longjmp_ends_there(tcptrace, build):
    trace = tcptrace.run(shapes("jump", build), "--func", "mk_*")
    assert counts(trace) == trace.facts
    abandoned = trace.records.of("func", name="mk_jumped_over")
    assert abandoned.values("depth") == [1, 1, 1]
    assert trace.records.one("func", name="mk_lands")["self_us"] >= 300_000


def test_a_call_left_by_an_exception_ends_there(tcptrace):
    trace = tcptrace.run([built("functions/throwing")], "--func", "mk::*")
    by_name = {name.split("(")[0]: count for name, count in counts(trace).items()}
    assert by_name == {"mk::catcher": 1, "mk::middle": 4, "mk::thrower": 4, "mk::clean_up": 4}
    assert trace.records.one("func", depth=0)["self_us"] >= 400_000


def test_every_kind_of_first_instruction_still_works(tcptrace):
    trace = tcptrace.run([built("functions/instructions")], "--func", "mk_*")
    assert len(counts(trace)) == 13 and set(counts(trace).values()) == {2}
    assert None not in trace.records.of("func").values("dur_us")


@pytest.mark.parametrize("attached", [False, True])
def test_the_targets_own_sigtrap_handling_is_kept(tcptrace, processes, attached):
    if attached:
        target = processes.start(shapes("blocked"))
        assert target.read_line() == "ready"
        tracer = tcptrace.attach(target.pid, "--func", "mk_*")
        result, trace = target.finish(), tracer.finish()
    else:
        result = trace = tcptrace.run(shapes("blocked"), "--func", "mk_*")
    assert result.status == 0, result.stderr
    assert counts(trace) == json.loads(result.stdout.splitlines()[-1])


def test_a_library_is_timed_from_its_constructor_each_time_it_is_loaded(spawner):
    command = [built("functions/loader"), built("functions/plugin.so")]
    trace = spawner.run(command, "--func", "plugin.so:plugin_*")
    assert counts(trace) == {"plugin_work": 6, "plugin_inner": 9}
    assert "matches no function" not in trace.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="a mount namespace needs root")
def test_a_library_inside_a_container(tcptrace, processes, tmp_path):
    script = 'mount -t tmpfs none "$1" && cp "$2" "$3" "$1" && exec "$1/loader" "$1/plugin.so"'
    (inside := tmp_path / "inside").mkdir()
    programs = built("functions/loader"), built("functions/plugin.so")
    target = processes.start(["unshare", "--mount", "sh", "-c", script, "-", inside, *programs])
    assert target.read_line() == "ready"
    tracer = tcptrace.attach(target.pid, "--func", "plugin_work")
    assert target.finish().status == 0
    assert counts(tracer.finish()) == {"plugin_work": 6}


def test_all_of_libc_can_be_timed(tcptrace):
    trace = tcptrace.run(shapes("forks"), "-f", "--func", "libc*:*", "--func", "mk_leaf")
    assert counts(trace)["mk_leaf"] == 16 and counts(trace)["fork"] == 1


def test_a_pattern_that_matches_nothing_says_so(tcptrace):
    trace = tcptrace.run(shapes("serve"), "--func", "mk_serve", "--func", "libc*:mk_think")
    assert re.findall(r"--func '(.*)' matches no function", trace.stderr) == ["libc*:mk_think"]


def test_a_program_is_known_by_the_name_that_it_was_run_by(tcptrace, tmp_path):
    (link := tmp_path / "a-long-name-for-a-link").symlink_to(built("functions/shapes"))
    trace = tcptrace.run([link, "serve"], "--func", f"{link.name}:mk_serve", "--func", "other:*")
    assert counts(trace) == {"mk_serve": 1}
    assert "'other:*' matches no function: neither the program nor" in trace.stderr


def test_go_is_refused_and_unharmed(tcptrace):
    trace = tcptrace.run([built("functions/gopher")], "--func", "main.*")
    assert (trace.stdout, counts(trace)) == ("10000\n", {})
    assert "Go functions cannot be timed" in trace.stderr


def test_a_32_bit_program_is_refused_and_unharmed(tcptrace):
    trace = tcptrace.run(shapes("serve", "-m32"), "--func", "mk_*")
    assert counts(trace) == {} and trace.records.calls("write")
    assert "32-bit" in trace.stderr


def test_flow_shows_a_tree_with_socket_calls_in_their_place(tcptrace):
    trace = tcptrace.run(shapes("serve"), "--func", "mk_*", "--flow")
    tree = [
        (r["depth"], r.get("name", r["type"]), r.get("entering", False))
        for r in trace.records
        if "depth" in r
    ]
    assert tree == [
        (0, "mk_serve", True),
        (1, "mk_think", True),
        (1, "mk_think", False),
        (1, "mk_reply", True),
        (2, "write", False),
        (2, "close", False),
        (2, "conn", False),
        (1, "mk_reply", False),
        (0, "mk_serve", False),
    ]
    think, _, serve = trace.records.of("func", entering=None)
    assert think["self_us"] >= 50_000 and serve["self_us"] <= serve["dur_us"] - think["dur_us"]


def test_a_timed_call_has_its_callers_stack(tcptrace):
    trace = tcptrace.run(shapes("serve"), "--func", "mk_think", "-k")
    stack = trace.records.one("func")["stack"]
    assert [frame["symbol"] for frame in stack[:3]] == ["mk_serve", "serve", "main"]
    with open(stack[0]["file"]) as source:
        assert source.readlines()[stack[0]["line"] - 1].strip() == "mk_think();"


def test_the_report_states_the_probes_cost_and_replays(tcptrace):
    live = tcptrace.run(shapes("serve"), "--func", "mk_*", "--flow", format="text")
    report = live.text[live.text.index("=== tcptrace report") :]
    assert re.search(r"probe", report) and "mk_think" in report
    assert tcptrace.replay([live.path], "-c", format="text").text.endswith(report)
    assert "kill -9" in live.stderr


def test_attaching_and_detaching_again_and_again(tcptrace, spinner):
    def arenas():
        with open(f"/proc/{spinner.pid}/maps") as maps:
            return [line.split()[0] for line in maps if " r-xp " in line and len(line.split()) == 5]

    seen = set()
    for cycle in range(CYCLES):
        tracer = tcptrace.attach(spinner.pid, "--func", "mk_leaf", "--no-summary")
        if cycle % 2 == 0:
            tracer.wait_for("func")
        tracer.stop()
        seen.add(tuple(arenas()))
    assert len(seen) == 1 and len(arenas()) == 1


def test_a_closed_pipe_releases_the_target(tcptrace, spinner):
    tracer = tcptrace.start("-p", spinner.pid, "--func", "mk_leaf")
    while "mk_leaf" not in tracer.read_line():
        pass
    tracer.popen.stdout.close()
    assert tracer.wait() == 0


def test_a_full_disk_releases_the_target(tcptrace, spinner):
    result = tcptrace.call("-p", spinner.pid, "--func", "mk_leaf", "-o", "/dev/full")
    assert result.status == 1


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGXCPU])
def test_an_unusual_signal_to_tcptrace_releases_the_target(tcptrace, spinner, number):
    tracer = tcptrace.attach(spinner.pid, "--func", "mk_leaf")
    tracer.wait_for("func")
    tracer.stop(number)


def test_detaching_from_a_stopped_target(tcptrace, spinner):
    for _ in range(5):
        tracer = tcptrace.attach(spinner.pid, "--func", "mk_leaf", stdout=subprocess.DEVNULL)
        tracer.wait_for("func")
        spinner.signal(signal.SIGSTOP)
        tracer.stop()
        spinner.signal(signal.SIGCONT)


@pytest.mark.parametrize("build", ["", "-musl"])
def test_resolver_functions(spawner, build):
    trace = spawner.run([built(f"functions/resolve{build}")], "--resolver")
    assert [(r["name"], r["arg"], r["result"]) for r in trace.records.of("func")] == [
        ("getaddrinfo", "localhost", "ok"),
        ("gethostbyname", "localhost", "ok"),
        ("gethostbyname2_r", "localhost", "ok"),
        ("getaddrinfo", "not-a-number", "EAI_NONAME"),
        ("res_query", "empty..label", "failed"),
    ]
    assert trace.records.one("connected")["host"] == "localhost"
    assert not trace.records.of("dns")
