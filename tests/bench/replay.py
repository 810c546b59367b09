"""How many healthy memory traces ever notify when they are replayed through the live detector."""

import argparse
import collections
import csv
import sys
import tempfile
from pathlib import Path

from harness import ROOT, World, now_ms, wait_for

TRACES = ROOT.parent / "shared" / "leaks"
PASSES = "tidemark_collector_detect_passes_total"
# The recorded traces last 20 minutes, and the synthetic ones 3 hours to 14 days.
DETECT_AFTER = {"recorded": "1m", "synthetic": "30m"}
# Samples this far past a cut are pushed with it, so that the trace plays on while passes run.
AHEAD_S = 300


def load(row):
    with (TRACES / row["file"]).open() as file:
        samples = [(int(time), int(size)) for time, size in list(csv.reader(file))[1:]]
    return row | {"samples": samples}


def passes(collector):
    lines = collector.get("/metrics", match=PASSES).text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(PASSES))


def push_cut(collector, trace, cut, cuts):
    """The trace as a host of its own, placed so that the present is that far through it."""
    samples = trace["samples"]
    present = samples[(len(samples) - 1) * cut // cuts][0]
    shift_ms = now_ms() - present * 1000
    # Under one program's name, the later cuts would vouch for the earlier ones.
    name = f'{trace["file"]}-{cut}'
    labels = f'{{host="{name}",program="{name}"}}'
    collector.push("".join(
        f"tidemark_program_anonymous_bytes{labels} {size} {time * 1000 + shift_ms}\n"
        for time, size in samples if time <= present + AHEAD_S))


def replay(world, traces, detect_after, cuts):
    """For each file, the severities of the leak findings that its cuts opened."""
    collector = world.collector(detect_after=detect_after, detect_interval="2s", source_rate=0)
    for trace in traces:
        # Leaking traces are the control, for which the end is enough.
        for cut in [cuts] if trace["leak"] == "1" else range(1, cuts + 1):
            push_cut(collector, trace, cut, cuts)
    begun = passes(collector)
    wait_for(lambda: passes(collector) >= begun + 2, "a whole pass", timeout=AHEAD_S)
    severities = collections.defaultdict(list)
    for finding in collector.api("findings", state="all", match='{kind="leak"}'):
        severities[finding["labels"]["program"].split("-")[0]].append(finding["severity"])
    collector.stop()
    return severities


def report(name, traces, severities, name_files):
    notified = {trace["file"]: sum(severity != "info" for severity in severities[trace["file"]])
                for trace in traces}
    print(f"{name}: {sum(map(bool, notified.values()))} of {len(traces)} notify;"
          f" {sum(bool(severities[trace['file']]) for trace in traces)} open a finding")
    for trace in traces:
        if name_files and notified[trace["file"]]:
            print(f"    {trace['file']} ({trace['family']}) at {notified[trace['file']]} cuts")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="8 cuts a trace instead of 40")
    cuts = 8 if parser.parse_args().quick else 40
    if not TRACES.exists():
        sys.exit("skipped: ../shared/leaks is absent")
    with (TRACES / "labels.csv").open() as file:
        traces = [load(row) for row in csv.DictReader(file)]

    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            for source, detect_after in DETECT_AFTER.items():
                chosen = [trace for trace in traces if trace["source"] == source]
                severities = replay(world, chosen, detect_after, cuts)
                for leak, name in [("0", f"healthy, at {cuts} cuts"), ("1", "leaking, at the end")]:
                    report(f"{source}, {name}", [row for row in chosen if row["leak"] == leak],
                           severities, name_files=leak == "0")
        finally:
            world.close()


if __name__ == "__main__":
    main()
