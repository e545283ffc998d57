"""Ways to run one workload under one tool. Each returns a Run."""

import dataclasses
import os
import re
import signal
import time

from harness import servers
from harness.paths import TCPTRACE, built
from harness.processes import tracer_of
from harness.waiting import wait_until

LOAD_SECONDS = 2
PATIENCE_SECONDS = 600
STRACE_CALLS = "trace=%net,read,write,readv,writev,sendfile,close"

UNTRACED = None


def tcptrace(*options):
    return [TCPTRACE, "-q", *options]


def strace(*options):
    return ["strace", "-qq", "-yy", "-T", "-e", STRACE_CALLS, *options]


@dataclasses.dataclass
class Run:
    seconds: float  # for the whole workload, or for one request
    cpu_seconds: float = None


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def cpu_seconds_of(pid):
    """Of its living threads, to the nanosecond."""
    total = 0
    for tid in os.listdir(f"/proc/{pid}/task"):
        with open(f"/proc/{pid}/task/{tid}/schedstat") as statistics:
            total += int(statistics.read().split()[0])
    return total / 1e9


class Rig:
    """Everything for one run. Tools write their full output to a file."""

    def __init__(self, processes, folder):
        self._processes = processes
        self._folder = folder
        self._output = folder / "output"

    def _wrapper(self, tool):
        return [*tool, "-o", self._output] if tool else []

    def _attach(self, tool, pid):
        if tool is UNTRACED:
            return None
        tracer = self._processes.start([*self._wrapper(tool), "-p", pid])
        wait_until(lambda: tracer_of(pid) or "--engine=poll" in tool, "the attach")
        time.sleep(0.5)  # Starting up is not what is measured.
        return tracer

    def _check_nothing_dropped(self):
        if self._output.exists():
            lost = self._processes.run(
                ["grep", "-cE", "^[0-9:.]+ lost ", self._output], status=None
            )
            assert lost.stdout == "0\n", "lines were dropped, so this run proves nothing"

    def _end(self, tracer):
        if tracer:
            tracer.signal(signal.SIGINT)
            tracer.wait()
        self._check_nothing_dropped()

    def spawn(self, tool, *workload, prefix=()):
        """The CPU time is the tool's and the workload's together."""
        before = children_cpu_seconds()
        command = [*prefix, *self._wrapper(tool), built("work"), *workload]
        result = self._processes.run(command, timeout=PATIENCE_SECONDS)
        cpu_seconds = children_cpu_seconds() - before
        self._check_nothing_dropped()
        return Run(float(result.stdout), cpu_seconds)

    def _start_connections(self, count, idle):
        target = self._processes.start([built("work"), "connections", count, idle])
        assert target.read_line() == "ready"
        return target

    def connections(self, tool, count, idle):
        target = self._start_connections(count, idle)
        tracer = self._attach(tool, target.pid)
        target.send()
        seconds = float(target.read_line(PATIENCE_SECONDS))
        self._end(tracer)
        return Run(seconds / count)

    def watch_idle(self, tool, idle):
        """The seconds are the tool's CPU time for each second of watching."""
        tracer = self._attach(tool, self._start_connections(0, idle).pid)
        time.sleep(1)
        before = cpu_seconds_of(tracer.pid)
        time.sleep(2 * LOAD_SECONDS)
        return Run((cpu_seconds_of(tracer.pid) - before) / (2 * LOAD_SECONDS))

    def _serve(self, start, load, tool, attached):
        with servers.reserve_port() as holder:
            prefix = [] if attached else self._wrapper(tool)
            server = start(self._processes, self._folder, holder.getsockname()[1], prefix=prefix)
        tracer = (
            self._attach(tool, getattr(server, "workers", [server.pid])[0]) if attached else None
        )
        requests_a_second = load(server)
        self._end(tracer or server.process)
        return Run(1 / requests_a_second)

    def _load_redis(self, server):
        def run(requests):
            command = ["redis-benchmark", *server.client_options, "-t", "get", "--csv"]
            output = self._processes.run([*command, "-n", requests], timeout=PATIENCE_SECONDS)
            return float(re.search(r'"GET","([\d.]+)"', output.stdout)[1])

        return run(int(run(5000) * LOAD_SECONDS))

    def redis(self, tool, attached=True):
        return self._serve(servers.Redis, self._load_redis, tool, attached)

    def _load_nginx(self, server):
        command = ["wrk", "-t1", "-c32", f"-d{LOAD_SECONDS}s", f"{server.url}/index.html"]
        return float(re.search(r"Requests/sec: +([\d.]+)", self._processes.run(command).stdout)[1])

    def nginx(self, tool, attached=True):
        def start(*arguments, prefix):
            return servers.Nginx(*arguments, prefix=prefix, workers=1, directives="access_log off;")

        return self._serve(start, self._load_nginx, tool, attached)

    def command(self, command):
        began = time.monotonic()
        with open(self._output, "w") as output:
            self._processes.run(command, stdout=output, timeout=PATIENCE_SECONDS)
        return Run(time.monotonic() - began)

    def record(self, path, lines):
        """Saves a trace of at least this many lines, as text and as JSON."""
        text, json = path.with_suffix(".txt"), path.with_suffix(".json")
        if not json.exists():
            command = [*tcptrace("-f", "-o", text), built("work"), "ping-pong", lines // 4, 0]
            self._processes.run(command, timeout=PATIENCE_SECONDS)
            self._processes.run(tcptrace("-o", json, "-r", text), timeout=PATIENCE_SECONDS)
        return {"text": text, "json": json}
