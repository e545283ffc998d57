"""The staged faults and healthy controls that score_findings.py runs; see doc/findings.md."""

import dataclasses

import faults as f

MB = 1_000_000


@dataclasses.dataclass
class Scenario:
    name: str
    causes: list  # the staged one, then others that are also true; none if it is healthy
    play: object  # takes a Stage


def case(name, causes, function, *arguments, **options):
    return Scenario(name, causes.split(), lambda stage: function(stage, *arguments, **options))


# fmt: off
FITTED = [
    case("far-curl", "distant-peer", f.fetch, 80, count=10),
    case("far-redis", "distant-peer", f.redis, 120, "-r", 8, "ping"),
    case("loss-upload", "packet-loss", f.upload, 20, MB, loss=0.03),
    case("loss-download", "packet-loss", f.fetch, 20, loss=0.03, size=MB),
    case("loss-nginx", "packet-loss", f.fetch, 20, loss=0.03, size=MB, traced="server"),
    case("loss-attached", "packet-loss", f.join_late, 20, loss=0.03, requests=200, upload=30_000),
    case("peer-curl", "slow-peer", f.ask, 20, count=6, work_ms=200),
    case("peer-redis", "slow-peer", f.redis, 20, "-r", 8, "debug", "sleep", 0.1),
    case("peer-tls", "slow-peer", f.proxy, 20, 200, 4, version="1.3", reuse=False),
    case("peer-behind-nginx", "slow-peer", f.proxy, 20, 150, 8, traced="server"),
    case("self-handler", "slow-self", f.ask, 20, count=8, work_ms=100, traced="server"),
    case("self-redis", "slow-self accept-queue", f.redis_blocked, 5, 0.1),
    case("dns-far", "slow-dns", f.resolve, 20, 300),
    case("dns-dead", "slow-dns", f.resolve, 20, 5, dead_first=True),
    case("queue-serial", "accept-queue slow-self", f.crowd, 20, 12, serial=1, work_ms=60),
    case("queue-overflow", "accept-queue", f.crowd, 20, 30, serial=1, work_ms=10, backlog=2),
    case("syn-unheard", "syn-retransmit slow-peer", f.crowd, 20, 6, "client", backlog=1, pause_ms=900),
    case("syn-dropped", "syn-retransmit slow-peer", f.crowd, 0, 4, "client", backlog=1, pause_ms=900),
    case("window-curl", "receive-window", f.upload, 20, 3 * MB, read_rate=MB),
    case("window-nginx", "receive-window", f.nginx_to, 20, 8 * MB, read_rate=2 * MB),
    case("buffer-client", "send-buffer", f.talk, 40, upload=2 * MB, sndbuf=16384),
    case("buffer-nginx", "send-buffer", f.nginx_to, 40, 6 * MB, "sndbuf=16k"),
    case("nagle-client", "nagle-delay", f.talk, 20, requests=20, upload=50, pieces=1),
    case("nagle-server", "nagle-delay", f.ask, 5, count=20, pieces=1, traced="server"),
    case("churn-curl", "connection-churn", f.fetch, 20, count=30, directives="keepalive_timeout 0;"),
    case("refused", "connection-errors", f.nobody, 20),
    case("timeout", "connection-errors", f.nobody, 20, f.impatient_curl, loss=1),
    case("reset", "connection-errors", f.ask, 20, count=3, reset=1),
    case("leak-client", "close-wait-leak", f.talk, 20, server=dict(hang_up=1), connections=12, think_ms=200, leak=1),
    case("leak-server", "close-wait-leak", f.talk, 20, server=dict(leak=1), connections=12, think_ms=250, traced="server"),
    case("keep-alive", "", f.fetch, 20, count=50),
    case("keep-alive-nginx", "", f.fetch, 20, count=50, traced="server"),
    case("upload", "", f.upload, 20, 30 * MB),
    case("download", "", f.fetch, 20, size=30 * MB),
    case("download-nginx", "", f.fetch, 20, size=100 * MB, traced="server"),
    case("pipeline", "", f.redis, 20, "-c", 2, "-n", 5000, "-P", 50, "-t", "set", program="redis-benchmark"),
    case("subscriber", "", f.subscribe, 20, 1),
    case("think-time", "", f.talk, 20, requests=10, think_ms=200),
    case("think-time-server", "", f.talk, 20, requests=10, think_ms=200, traced="server"),
    case("late-reader", "", f.talk, 20, requests=10, late_ms=150),
    case("wrk-nginx", "", f.load, 1, 200),
    case("both-families", "", f.both_families, 20),
    case("dns", "", f.resolve, 20, 20),
    case("idle-pool", "", f.talk, 20, server=dict(hang_up=1, idle_ms=700), threads=8, leak=1, linger_ms=2500),
]

HELD_OUT = [
    case("far-wget", "distant-peer", f.fetch, 60, count=8, get=f.wget),
    case("far-node", "distant-peer", f.fetch, 200, count=6, get=f.node),
    case("far-clients", "distant-peer", f.redis, 90, "-r", 12, "ping", traced="server"),
    case("loss-wget", "packet-loss", f.fetch, 8, loss=0.015, size=3 * MB, get=f.wget),
    case("loss-redis", "packet-loss", f.redis, 10, "-c", 4, "-n", 300, "-t", "set", loss=0.05, program="redis-benchmark"),
    case("loss-python", "packet-loss", f.talk, 35, loss=0.08, upload=MB // 4),
    case("peer-node", "slow-peer", f.ask, 3, count=12, get=f.node, work_ms=45),
    case("peer-wget-tls12", "slow-peer", f.proxy, 35, 500, 3, get=f.wget, version="1.2", reuse=False),
    case("peer-far", "slow-peer distant-peer", f.ask, 70, count=6, get=f.wget, work_ms=300),
    case("self-node", "slow-self", f.node_server, 10, 40, f.wget, 15),
    case("self-node-wrk", "slow-self accept-queue", f.node_server, 2, 8, f.wrk, 10),
    case("dns-wget", "slow-dns", f.resolve, 5, 130, get=f.wget, options=["--resolver"]),
    case("dns-node", "slow-dns", f.resolve, 35, 10, get=f.node, dead_first=True),
    case("queue-stall", "accept-queue", f.crowd, 5, 8, pause_ms=1500),
    case("syn-python", "syn-retransmit slow-peer", f.talk, 5, server=dict(backlog=2, serial=1, work_ms=15), threads=16),
    case("window-python", "receive-window", f.talk, 5, server=dict(read_rate=MB // 2), upload=2 * MB),
    case("window-small", "receive-window", f.upload, 35, MB, rcvbuf=8192),
    case("buffer-python", "send-buffer", f.ask, 15, get=f.wget, size=8 * MB, sndbuf=32768, traced="server"),
    case("buffer-far", "send-buffer", f.nginx_to, 100, 4 * MB, "sndbuf=64k"),
    case("nagle-near", "nagle-delay", f.talk, 1, requests=30, upload=700, pieces=1),
    case("nagle-far", "nagle-delay", f.ask, 35, count=12, get=f.node, pieces=1, size=900, traced="server"),
    case("churn-urllib", "connection-churn", f.fetch, 5, count=40, get=f.urllib),
    case("churn-redis", "connection-churn", f.redis, 12, "-c", 2, "-n", 60, "-k", 0, "-t", "get", program="redis-benchmark"),
    case("churn-tls", "connection-churn", f.proxy, 8, 0, 25, version="1.3", reuse=False),
    case("refused-node", "connection-errors", f.nobody, 5, f.node),
    case("reset-wget", "connection-errors", f.ask, 35, get=f.wget, reset=1, work_ms=100),
    case("leak-burst", "close-wait-leak", f.talk, 3, server=dict(hang_up=1), connections=8, leak=1, linger_ms=2500),
    case("keep-alive-node", "", f.fetch, 35, count=30, get=f.node, size=50_000),
    case("keep-alive-tls", "", f.proxy, 8, 0, 30, get=f.wget, version="1.2"),
    case("http2", "", f.http2, 30),
    case("upload-python", "", f.talk, 35, upload=20 * MB),
    case("upload-near", "", f.upload, 2, 60 * MB),
    case("download-wget", "", f.fetch, 40, size=20 * MB, get=f.wget),
    case("pipeline-server", "", f.redis, 5, "-c", 50, "-n", 100_000, "-P", 16, "-t", "get", program="redis-benchmark", traced="server"),
    case("subscriber-busy", "", f.subscribe, 5, 6),
    case("subscribers-server", "", f.subscribe, 10, 6, traced="server"),
    case("think-time-redis", "", f.redis, 40, "-r", 8, "-i", 0.3, "ping"),
    case("wrk-itself", "", f.load, 10, 50, traced="client"),
    case("wrk-node", "", f.node_server, 10, 0, f.wrk, 20),
    case("wrk-nginx-500", "", f.load, 5, 500),
]
# fmt: on
