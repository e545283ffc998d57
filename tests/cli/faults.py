"""Ways to stage each fault, and healthy programs. Each takes a Stage and returns a Trace."""

import sys

from harness.paths import TRACEE_SOURCES
from harness.waiting import wait_until
from lab import Peer

NAME = "api.example.test"
NODE = ["node", TRACEE_SOURCES / "faults/web.js"]


def curl(url, count=1, *options):
    """Its requests share a connection if they can."""
    return ["curl", "-sk", *options, *["-o", "/dev/null", url] * count]


def wget(url, count=1):
    return ["wget", "-q", "--no-check-certificate", "--tries=1", "-O", "/dev/null", *[url] * count]


def node(url, count=1):
    return [*NODE, "get", url, count]


def urllib(url, count=1):
    """A new connection for each request."""
    script = f"import urllib.request as r\nfor _ in range({count}): r.urlopen('{url}').read()"
    return [sys.executable, "-S", "-c", script]


def wrk(url, connections, seconds=2):
    return ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", url]


def fetch(stage, rtt, loss=0, size=100, count=1, get=curl, traced="client", directives=""):
    nginx = stage.link(rtt, loss).nginx(directives=directives)
    command = get(nginx.add_file("file", size), count)
    return stage.trace(command) if traced == "client" else stage.trace_server(nginx, command)


def ask(stage, rtt, count=1, get=curl, traced="client", **faults):
    server = stage.link(rtt).server(**faults)
    command = get(server.url, count)
    return stage.trace(command) if traced == "client" else stage.trace_server(server, command)


def talk(stage, rtt, loss=0, server={}, traced="client", **client):
    server = stage.link(rtt, loss).server(**server)
    command = stage.client(server, **client)
    return stage.trace(command) if traced == "client" else stage.trace_server(server, command)


def upload(stage, rtt, size, loss=0, **faults):
    server = stage.link(rtt, loss).server(**faults)
    path = stage.folder() / "upload"
    path.write_bytes(bytes(size))
    return stage.trace(curl(server.url, 1, "-H", "Expect:", "-T", path))


def nginx_to(stage, rtt, size, options="", **client):
    """Traces nginx as it sends a file."""
    nginx = stage.link(rtt).nginx(
        listen_options=options, directives="error_page 405 =200 /file; location = / {return 405;}"
    )
    nginx.add_file("file", size)
    return stage.trace_server(nginx, stage.client(nginx, **client))


def tls(stage, version):
    """Options for nginx."""
    folder = stage.folder()
    stage.processes.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=lab"]
        + ["-keyout", folder / "key", "-out", folder / "cert"]
    )
    keys = f"ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;"
    return f"{keys} ssl_protocols TLSv{version};"


def proxy(stage, rtt, work_ms, count, get=curl, version=None, traced="client", reuse=True):
    """nginx in front of a server on its own machine."""
    backend = stage.link(rtt).server(work_ms=work_ms)
    directives = f"location / {{ proxy_pass {backend.url}; }}"
    directives += tls(stage, version) if version else ""
    directives += "" if reuse else "keepalive_timeout 0;"
    nginx = stage.nginx(directives=directives, listen_options="ssl" if version else "")
    command = get(nginx.url.replace("http", "https" if version else "http") + "/", count)
    return stage.trace(command) if traced == "client" else stage.trace_server(nginx, command)


def http2(stage, rtt):
    stage.link(rtt)
    nginx = stage.nginx(directives=tls(stage, "1.3"), listen_options="ssl http2")
    url = nginx.add_file("file", 30_000).replace("http", "https")
    return stage.trace(curl(url, 60, "--parallel", "--parallel-max", "8"))


def load(stage, rtt, connections, traced="server"):
    nginx = stage.link(rtt).nginx()
    command = wrk(nginx.url, connections)
    return stage.trace(command) if traced == "client" else stage.trace_server(nginx, command)


def redis(stage, rtt, *words, loss=0, program="redis-cli", traced="client"):
    server = stage.link(rtt, loss).redis("--enable-debug-command", "yes")
    command = [program, *server.client_options, *words]
    return stage.trace(command) if traced == "client" else stage.trace_server(server, command)


def redis_blocked(stage, rtt, seconds):
    """One client holds up the event loop, so that the others' requests lie unread."""
    server = stage.link(rtt).redis("--enable-debug-command", "yes")
    cli = ["redis-cli", *server.client_options, "-r", "12"]
    return stage.trace_server(server, [*cli, "debug", "sleep", seconds], *[[*cli, "ping"]] * 3)


def subscribe(stage, rtt, messages, traced="client"):
    server = stage.link(rtt).redis()
    cli = ["redis-cli", *server.client_options]
    listen = ["timeout", "3", *cli, "subscribe", "news"]
    publish = [*cli, "-r", messages, "-i", "0.4", "publish", "news", "hello"]
    if traced == "server":
        return stage.trace_server(server, publish, *[listen] * 4)
    stage.processes.start([*stage.near, *publish])
    return stage.trace(listen)


def node_server(stage, rtt, work_ms, command, *arguments):
    server = stage.link(rtt).start_server([*NODE, "serve", stage.address, work_ms])
    return stage.trace_server(server, command(server.url, *arguments))


def resolve(stage, rtt, dns_rtt, get=curl, dead_first=False, options=()):
    nginx = stage.link(rtt, 0, Peer(dns_rtt), Peer(1, loss=1)).nginx()
    _, resolver, dead = (peer.v4 for peer in stage.lab.peers)
    stage.dnsmasq(resolver, NAME)
    stage.resolve_with(*[dead] * dead_first, resolver)
    return stage.trace(get(f"http://{NAME}:{nginx.port}/"), *options)


def crowd(stage, rtt, clients, traced="server", **faults):
    server = stage.link(rtt).server(hang_up=1, **faults)
    at_once = ["--parallel", "--parallel-immediate", "--parallel-max", clients, "--max-time", 8]
    command = curl(server.url, clients, *at_once)
    return stage.trace(command) if traced == "client" else stage.trace_server(server, command)


def nobody(stage, rtt, get=curl, loss=0):
    stage.link(rtt, loss)
    return stage.trace(get(f"http://{stage.address}:81/"))


def impatient_curl(url):
    return curl(url, 1, "--connect-timeout", "2")


def both_families(stage, rtt):
    """The server listens on only the second of the name's addresses."""
    nginx = stage.link(rtt).nginx()
    addresses = f"{NAME}:{nginx.port}:[{stage.lab.peers[0].v6}],{stage.address}"
    return stage.trace(curl(f"http://{NAME}:{nginx.port}/", 3, "--resolve", addresses))


def join_late(stage, rtt, loss=0, server={}, **client):
    """Attaches to a client in the middle of its only connection."""
    process = stage.processes.start(
        [*stage.link(rtt, loss).near, *stage.client(stage.server(**server), **client)]
    )
    sockets = [*stage.near, "ss", "-Htn", "state", "established"]
    wait_until(lambda: stage.processes.run(sockets).stdout, "the connection")
    return stage.tcptrace.attach(process.pid, "-d", "4", format="text").finish()
