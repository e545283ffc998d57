"""The lab is as other tests take it to be. None of this runs tcptrace."""

import pytest

from harness.paths import tracee
from lab import Peer


@pytest.mark.parametrize("congestion", ["cubic", "reno"])
def test_each_peer_has_its_delay_in_both_families(processes, make_lab, congestion):
    lab = make_lab(Peer(rtt_ms=20), Peer(rtt_ms=50), congestion=congestion)
    near, distant = lab.peers
    expected_ms = {near.v4: 20, near.v6: 20, distant.v4: 50, distant.v6: 50}
    port = processes.start([*lab.far, *tracee("echo.py", "serve", "::")]).read_json()["port"]

    client = processes.start([*lab.near, *tracee("echo.py", "converse", port, 10, *expected_ms)])

    assert [client.read_json()["congestion"] for _ in expected_ms] == [congestion] * 4
    assert client.read_json()["quickest_ms"] == pytest.approx(expected_ms, rel=0.1)


def test_the_seed_chooses_which_packets_are_lost(processes, make_lab):
    def survivors(seed):
        lab = make_lab(Peer(rtt_ms=1, loss=0.25), seed=seed)
        receiver = processes.start([*lab.far, *tracee("echo.py", "receive_numbers")])
        port = receiver.read_json()["port"]
        processes.run([*lab.near, *tracee("echo.py", "send_numbers", lab.peers[0].v4, port, 160)])
        return receiver.read_json()["numbers"]

    first = survivors(seed=1)

    assert 100 <= len(first) <= 140
    assert first == sorted(first)
    assert survivors(seed=1) == first
    assert survivors(seed=2) != first


def test_real_servers_answer_across_it(processes, make_lab, start_nginx, start_redis):
    lab = make_lab(Peer(rtt_ms=2))
    nginx = start_nginx(prefix=lab.far, address=lab.peers[0].v6)
    redis = start_redis(prefix=lab.far, address=lab.peers[0].v4)

    page = processes.run([*lab.near, "curl", "-fsS", nginx.add_file("big", 300_000)])
    reply = processes.run([*lab.near, "redis-cli", *redis.client_options, "ping"])

    assert len(page.stdout) == 300_000
    assert reply.stdout == "PONG\n"
