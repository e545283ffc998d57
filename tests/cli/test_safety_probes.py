"""Breakpoints kill no target, short of kill -9."""

import pytest
from harness.paths import tracee
from harness.processes import proc_status
from harness.users import needs_root
from safety import size, start_ready

FUNC = ("--func", "mk_leaf")


def check_survival(target):
    result = target.finish()
    assert (result.status, result.stdout) == (0, "survived\n"), result.stderr


@pytest.mark.parametrize("options", [[], ["-f"]], ids=["parent", "all"])
def test_children_forked_as_it_comes_and_goes(processes, tcptrace, options):
    target = start_ready(processes, tracee("safety/probed", "forking"))
    for _ in range(size(8, 300)):
        tracer = tcptrace.attach(target.pid, *FUNC, *options)
        tracer.wait_for("func")
        tracer.stop()
    check_survival(target)


def test_more_children_than_tcptrace_may_have_descriptors(processes, tcptrace):
    target = start_ready(processes, tracee("safety/probed", "many_children", 300))
    tracer = tcptrace.attach(target.pid, "-f", *FUNC, prefix=["prlimit", "--nofile=256"])
    target.send()
    target.read_line()
    assert "ulimit -n" in tracer.stop().stderr
    check_survival(target)


def test_an_ordinary_user_leaves_a_sandboxed_target_alone(user):
    trace = user.tcptrace.run(user.tracee("safety/probed", "sandboxed"), *FUNC)
    assert trace.stdout == "ready\nsurvived\n"
    assert "cannot be timed" in trace.stderr


@needs_root
def test_root_times_a_sandboxed_target(spawner):
    trace = spawner.run(tracee("safety/probed", "sandboxed"), *FUNC)
    assert trace.stdout == "ready\nsurvived\n"
    # A tracer that is itself filtered may not set another's filter aside.
    assert len(trace.records.of("func")) == (proc_status("self", "Seccomp") == "0")
