"""Which threads and processes are traced."""

import pytest

from harness.paths import tracee
from harness.records import Records


@pytest.fixture(params=["spawned", "attached"])
def senders_seen(request, processes, tcptrace):
    """Traces a scenario of family.py, checks who each send is put down to, and says whose it saw."""

    def trace_scenario(scenario, *options):
        command = tracee("family.py", scenario)
        if request.param == "spawned":
            trace = tcptrace.run(command, *options)
            said = trace.stdout
        else:
            target = processes.start(command)
            target.read_json()
            tracer = tcptrace.attach(target.pid, *options)
            said = target.finish().stdout
            trace = tracer.finish()
        senders = {key: value for line in Records.parse(said) for key, value in line.items()}
        sends = trace.records.calls("sendto")
        for send in sends:
            assert {"pid": send["pid"], "tid": send["tid"]} == senders[f"sender_{send['bytes']}"]
        return sorted(sends.values("bytes"))

    return trace_scenario


def test_all_threads_are_traced_without_f(senders_seen):
    assert senders_seen("threads") == [1, 2, 3, 4]


def test_f_follows_children_old_and_new(senders_seen):
    assert senders_seen("children", "-f") == [1, 2, 3, 4]


def test_children_are_left_alone_without_f(senders_seen):
    assert senders_seen("children") == [4]


def test_the_trace_goes_on_after_exec(senders_seen):
    assert senders_seen("replace_itself") == [1, 2]


def test_exec_changes_the_name(spawner):
    trace = spawner.run(["sh", "-c", 'exec "$@"', "sh", *tracee("every_call")])

    assert set(trace.records.calls().values("comm")) == {"every_call"}


@pytest.mark.parametrize("separator", [",", " ", "\n", None])
def test_several_pids(processes, tcptrace, separator):
    targets = [processes.start(tracee("sockets.py", "exchange", "tcp4")) for _ in range(2)]
    first, second = (target.read_json()["pid"] for target in targets)

    arguments = [f"{first}{separator}{second}"] if separator else [first, "-p", second]
    tracer = tcptrace.attach(*arguments)
    for target in targets:
        target.finish()

    assert tracer.finish().records.calls("sendto").values("pid") == [first, first, second, second]
