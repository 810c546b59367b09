"""The CPU time of a detection pass over 100,000 series with a day of history."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, World, parse_text

sys.path.insert(0, str(ROOT))
from demo.__main__ import send  # noqa: E402
from demo.fleet import Fleet  # noqa: E402
from demo.report import Reporter  # noqa: E402
from demo.shapes import DAY  # noqa: E402

MOST_CPU_SECONDS = 2
PASSES = 3
PROBE_PAUSE_S = 0.01
REPORTS_A_PUSH = 200
INCIDENTS = {"leak", "idle_hog", "spinning_at_limit", "pile_up", "version_regression",
             "cow_growth", "update_storm"}


def fleet_with(series, now):
    """The demo's fleet, with as many more web servers as it takes."""
    def lines(host):
        return Reporter(host, 0).report(now, 10).count("\n")

    smallest = Fleet(now, 0).hosts
    missing = series - sum(map(lines, smallest))
    return Fleet(now, len(smallest) + missing // lines(smallest[0]) + 1)


def load(address, fleet, interval):
    times = [(moment, interval) for moment in range(fleet.now - DAY, fleet.now, interval)]
    for host in fleet.hosts:
        reporter = Reporter(host, fleet.booted)
        for first in range(0, len(times), REPORTS_A_PUSH):
            send(address, reporter, times[first:first + REPORTS_A_PUSH])


def own(collector, name):
    name = f"tidemark_collector_detect_{name}"
    text = collector.get("/metrics", match=name).expect(200).text
    return sum(value for metric, _, value in parse_text(text) if metric == name)


def timed_pushes(collector, is_done):
    """Milliseconds for each of a stream of small pushes."""
    durations = []
    while not is_done():
        for _ in range(10):
            start = time.monotonic()
            collector.push(f"probe {len(durations)}\n", source="probe")
            durations.append(1000 * (time.monotonic() - start))
            time.sleep(PROBE_PAUSE_S)
    return durations


def describe(durations):
    return f"median {statistics.median(durations):.1f} ms, slowest {max(durations):.1f} ms"


def measure(world, options):
    fleet = fleet_with(options.series, int(time.time()))
    loader = world.collector(detect_interval=0, source_rate=0)
    address = f"127.0.0.1:{loader.port}"
    load(address, fleet, options.interval)
    # Reports stop after this one, so it promises the next no sooner than the run can last.
    for host in fleet.hosts:
        send(address, Reporter(host, fleet.booted), [(time.time(), 240)])
    live = loader.value('count({host!=""})')
    calm_until = time.monotonic() + 3
    calm = timed_pushes(loader, lambda: time.monotonic() > calm_until)
    loader.stop()

    collector = world.collector(db=loader.db, detect_interval="1s")
    busy = timed_pushes(collector, lambda: own(collector, "passes_total") >= PASSES)
    cpu = own(collector, "cpu_seconds_total") / own(collector, "passes_total")
    missed = INCIDENTS - {finding["kind"] for finding in collector.api("findings")}

    print(f"{live:,.0f} live series, with a day of samples {options.interval} s apart")
    print(f"CPU a pass, mean of {PASSES}: {cpu:.2f} s (the target is under {MOST_CPU_SECONDS})")
    print(f"pushes without detection: {describe(calm)}")
    print(f"pushes during the passes: {describe(busy)}")
    if missed or own(collector, "failures_total"):
        sys.exit(f"a pass failed, or missed: {', '.join(sorted(missed))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=100_000)
    parser.add_argument("--interval", type=int, default=60, help="seconds between past samples")
    parser.add_argument("--quick", action="store_true", help="10,000 series, 240 s apart")
    options = parser.parse_args()
    if options.quick:
        options.series, options.interval = 10_000, 240
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            measure(world, options)
        finally:
            world.close()


if __name__ == "__main__":
    main()
