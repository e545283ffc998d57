"""Stages each scenario under cubic and BBR, and scores what tcptrace finds: make check-faults."""

import argparse
import collections
import concurrent.futures
import contextlib
import io
import os
import pathlib
import re
import sys

from harness.paths import TRACEE_SOURCES
from harness.stage import Stage
from scenarios import FITTED, HELD_OUT

SETS = {"fitted": FITTED, "held-out": HELD_OUT}
# These fail the run, as does a miss that the rules were fitted to.
FAILURES = ("wrong", "false alarm", "not staged")


def verdict(causes, kinds):
    if not causes:
        return "false alarm" if kinds else "silent"
    if set(kinds) - set(causes):
        return "wrong"
    return "right" if causes[0] in kinds else "missed"


def play(scenario, congestion, options):
    try:
        with contextlib.redirect_stdout(io.StringIO()), Stage(congestion, options.seed) as stage:
            trace = scenario.play(stage)
            if options.keep:
                (options.keep / f"{scenario.name}-{congestion}.trace").write_text(trace.text)
            kinds = [finding["kind"] for finding in stage.findings(trace)]
        return verdict(scenario.causes, kinds), " ".join(kinds)
    except Exception as error:
        return "not staged", repr(error)[:300]


def play_numbered(job):
    set_name, index, congestion, options = job
    return play(SETS[set_name][index], congestion, options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, help="default: both")
    parser.add_argument("--only", default="", metavar="REGEX", help="of scenarios' names")
    parser.add_argument("--jobs", type=int, default=2 * os.cpu_count())
    parser.add_argument("--seed", type=int, default=1, help="chooses which packets are lost")
    parser.add_argument("--keep", type=pathlib.Path, metavar="FOLDER", help="for the traces")
    options = parser.parse_args()

    os.environ["PYTHONPATH"] = str(TRACEE_SOURCES)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    jobs = [
        (set_name, index, congestion, options)
        for set_name, scenarios in SETS.items()
        for congestion in ("cubic", "bbr")
        for index, scenario in enumerate(scenarios)
        if options.set in (None, set_name) and re.search(options.only, scenario.name)
    ]
    scores = collections.defaultdict(collections.Counter)
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for job, (outcome, found) in zip(jobs, pool.map(play_numbered, jobs)):
            set_name, index, congestion, _ = job
            scores[set_name][outcome] += 1
            name = SETS[set_name][index].name
            print(f"{set_name:9} {name:20} {congestion:6} {outcome:12} {found}", flush=True)
    for set_name, score in scores.items():
        print(f"{set_name}: " + ", ".join(f"{count} {what}" for what, count in score.items()))
    failed = any(what in FAILURES for score in scores.values() for what in score)
    return not jobs or failed or "missed" in scores["fitted"]


if __name__ == "__main__":
    sys.exit(main())
