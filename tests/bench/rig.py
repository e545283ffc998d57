"""Ways to run one workload under one tool. Each returns a Run."""

import dataclasses
import os
import pathlib
import re
import signal
import subprocess
import time

from harness import servers
from harness.paths import TCPTRACE, built
from harness.processes import proc_status, tracer_of
from harness.waiting import wait_until

LOAD_SECONDS = 2
MOMENT_SECONDS = 0.3
RING_SECONDS = 0.06  # The ring has room for this much of a busy server's calls.
PATIENCE_SECONDS = 600
STRACE_CALLS = "trace=%net,read,write,readv,writev,sendfile,close"

UNTRACED = None
FIRST_PID_NAMESPACE = "pid:[4026531836]"
MOUNT_TRACEFS = 'mount -t tracefs tracefs /sys/kernel/tracing; exec "$@"'
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c", MOUNT_TRACEFS, "sh"]


def tcptrace(*options):
    return [TCPTRACE, "-q", *options]


def strace(*options):
    return ["strace", "-qq", "-yy", "-T", "-e", STRACE_CALLS, *options]


def perf_trace():
    calls = "read,write,readv,writev,recvfrom,sendto,sendfile,accept4,close"
    return [*WITH_TRACEFS, "perf", "trace", "-e", calls]


def bpftrace():
    """Its probes are the whole host's, so it gets a pid namespace, and the script a pid to keep."""
    assert os.readlink("/proc/self/ns/pid") == FIRST_PID_NAMESPACE, "bpftrace needs the host's pids"
    script = pathlib.Path(__file__).with_name("calls.bt")
    return [
        "unshare",
        "--pid",
        "--fork",
        "--kill-child",
        *WITH_TRACEFS,
        "bpftrace",
        "-B",
        "line",
        script,
    ]


@dataclasses.dataclass
class Run:
    seconds: float  # for the whole workload, or for one request
    cpu_seconds: float = None
    tool_seconds: float = None  # of CPU, where cpu_seconds is the workload's alone
    untraced_seconds: float = None  # of the same processes, just before and after
    resident_bytes: int = None  # of the tool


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


def worker_of(pid):
    """The process itself, or the child that it only waits for."""
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(children[0]) if children else pid


def watch_server(pid, tool_pid=None, hooks_alone=False):
    """The time and the CPU time of a request, of which each gets one write or writev."""

    def read_counters():
        writes = re.search(r"syscw: (\d+)", pathlib.Path(f"/proc/{pid}/io").read_text())[1]
        times = [cpu_seconds_of(each) for each in (pid, tool_pid) if each]
        return int(writes), time.monotonic(), *times

    time.sleep(MOMENT_SECONDS / 3)
    if hooks_alone:
        os.kill(tool_pid, signal.SIGSTOP)
    before = read_counters()
    time.sleep(RING_SECONDS if hooks_alone else MOMENT_SECONDS)
    requests, *spent = (now - was for now, was in zip(read_counters(), before))
    if hooks_alone:
        os.kill(tool_pid, signal.SIGCONT)
    return Run(*(seconds / requests for seconds in spent))


def resident_beside_ring(pid):
    """The ring is the largest mapping of a BPF map."""
    maps = pathlib.Path(f"/proc/{pid}/smaps").read_text()
    sizes = re.findall(r"^([\da-f]+-.*)\n(?:.*\n)*?Rss: +(\d+)", maps, re.MULTILINE)
    ring = max(int(size) for name, size in sizes if "bpf-map" in name)
    return (sum(int(size) for _, size in sizes) - ring) * 1024


class Rig:
    """Everything for one run. Tools write their full output to a file."""

    def __init__(self, processes, folder, program=TCPTRACE):
        """`program` is the build that runs wherever a tool names tcptrace."""
        self.ran_tcptrace = False
        self._program = program
        self._processes = processes
        self._folder = folder
        self._output = folder / "output"

    def _with_program(self, command):
        self.ran_tcptrace |= TCPTRACE in command
        return [self._program if word == TCPTRACE else word for word in command]

    def _wrapper(self, tool):
        return [*self._with_program(tool), "-o", self._output] if tool else []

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

    def _redis_rate(self, server, requests):
        command = ["redis-benchmark", *server.client_options, "-t", "get", "--csv"]
        output = self._processes.run([*command, "-n", requests], timeout=PATIENCE_SECONDS)
        return float(re.search(r'"GET","([\d.]+)"', output.stdout)[1])

    def _load_redis(self, server):
        return self._redis_rate(server, int(self._redis_rate(server, 5000) * LOAD_SECONDS))

    def redis(self, tool, attached=True):
        return self._serve(servers.Redis, self._load_redis, tool, attached)

    def _load_nginx(self, server):
        command = ["wrk", "-t1", "-c32", f"-d{LOAD_SECONDS}s", f"{server.url}/index.html"]
        return float(re.search(r"Requests/sec: +([\d.]+)", self._processes.run(command).stdout)[1])

    def nginx(self, tool, attached=True):
        def start(*arguments, prefix):
            return servers.Nginx(*arguments, prefix=prefix, workers=1, directives="access_log off;")

        return self._serve(start, self._load_nginx, tool, attached)

    def _attach_hooks(self, tool, pid):
        """Returns the tool's process, and the id of the one that does its work."""
        if "bpftrace" in tool:  # Its -o holds lines back.
            with open(self._output, "w") as output:
                tracer = self._processes.start([*tool, pid], stdout=output)
            wait_until(lambda: "ready" in self._output.read_text(), "bpftrace to start")
        else:
            tracer = self._processes.start([*self._wrapper(tool), "-p", pid])
        busy = float("inf")

        def has_settled():
            nonlocal busy
            assert tracer.is_running(), tracer.stderr
            time.sleep(0.15)
            before, busy = busy, cpu_seconds_of(worker_of(tracer.pid))
            is_asleep = proc_status(worker_of(tracer.pid), "State").startswith("S")
            return self._output.exists() and is_asleep and 0 <= busy - before < 0.005

        wait_until(has_settled, "the tool to start")
        return tracer, worker_of(tracer.pid)

    def _start_nginx(self, where, with_tls):
        directives = "access_log off;"
        if with_tls:
            paths = servers.make_certificate(self._processes, self._folder)
            directives += "ssl_certificate %s; ssl_certificate_key %s;" % paths
        return servers.Nginx(
            *where, workers=1, listen_options="ssl" * with_tls, directives=directives
        )

    def _start_under_load(self, kind):
        """Returns the id of the server's working process, and the load, which runs until killed."""
        with servers.reserve_port() as holder:
            where = (self._processes, self._folder, holder.getsockname()[1])
            if kind == "redis":
                server = servers.Redis(*where)
                load = ["redis-benchmark", *server.client_options, "-t", "get", "-n", 20_000_000]
            else:
                server = self._start_nginx(where, with_tls=kind == "https")
                url = server.url.replace("http", "https") if kind == "https" else server.url
                load = ["wrk", "-t1", "-c32", "-d120s", f"{url}/index.html"]
        pid = getattr(server, "workers", [server.pid])[0]
        return pid, self._processes.start(load, stdout=subprocess.DEVNULL)

    def briefly(self, kind, tool, as_bystander=False, hooks_alone=False):
        """A moment of "redis", "nginx" or "https" under the tool, between two without it.

        With `hooks_alone` the tool is stopped meanwhile, and so costs only what it runs in the kernel.
        """
        pid, load = self._start_under_load(kind)
        target = self._start_connections(0, 0).pid if as_bystander else pid
        before = watch_server(pid)
        load.signal(signal.SIGSTOP)
        tracer, worker = self._attach_hooks(tool, target)
        load.signal(signal.SIGCONT)
        run = watch_server(pid, worker, hooks_alone)
        os.kill(worker, signal.SIGINT if TCPTRACE in tool else signal.SIGKILL)
        tracer.wait()
        if TCPTRACE in tool:
            assert "were lost" not in self._output.read_text()[-20_000:], "records were lost"
        run.untraced_seconds = (before.seconds + watch_server(pid).seconds) / 2
        return run

    def steadily(self, tool, calls_a_second, seconds):
        """Fails if a record is lost, or the workload falls behind."""
        work = [built("work"), "paced", calls_a_second * seconds, calls_a_second]
        target = self._processes.start(work)
        assert target.read_line() == "ready"
        tracer, worker = self._attach_hooks(tool, target.pid)
        before = cpu_seconds_of(worker)
        target.send()
        took = float(target.read_line(PATIENCE_SECONDS))
        run = Run(took / (calls_a_second * seconds), resident_bytes=resident_beside_ring(worker))
        run.tool_seconds = (cpu_seconds_of(worker) - before) / (calls_a_second * seconds)
        self._end(tracer)
        assert "were lost" not in self._output.read_text()[-20_000:], "records were lost"
        assert took < seconds * 1.05, "the workload fell behind"
        return run

    def pipeline(self, tool, calls_a_second, seconds):
        """The seconds are the tool's own CPU time for each call of a command."""
        calls = calls_a_second * seconds
        work = [built("work"), "paced", calls, calls_a_second]
        tracer = self._processes.start([*self._wrapper(tool), *work])
        assert tracer.read_line() == "ready"
        before = cpu_seconds_of(tracer.pid)
        tracer.send()
        tracer.read_line(PATIENCE_SECONDS)
        run = Run((cpu_seconds_of(tracer.pid) - before) / calls)
        tracer.signal(signal.SIGTERM)  # The command may have inherited SIG_IGN for SIGINT.
        tracer.wait()
        self._check_nothing_dropped()
        return run

    def command(self, command):
        began = time.monotonic()
        with open(self._output, "w") as output:
            self._processes.run(
                self._with_program(command), stdout=output, timeout=PATIENCE_SECONDS
            )
        return Run(time.monotonic() - began)

    def record(self, path, lines):
        """Saves a trace of at least this many lines, as text and as JSON. Each build makes its own."""
        stem = f"{path}-{'this' if self._program == TCPTRACE else 'other'}"
        text, json = pathlib.Path(f"{stem}.txt"), pathlib.Path(f"{stem}.json")
        if not json.exists():
            command = [self._program, "-q", "-f", "-o", text, built("work"), "ping-pong"]
            self._processes.run([*command, lines // 4, 0], timeout=PATIENCE_SECONDS)
            self._processes.run([self._program, "-o", json, "-r", text], timeout=PATIENCE_SECONDS)
        return {"text": text, "json": json}
