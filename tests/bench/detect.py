"""The CPU and memory of detection, and the time of the fleet's lists, on a large live fleet."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from fleetlib.fleet import Fleet
from harness import ROOT, World, wait_for
from harness.backfill import own_figure

PASS_SECONDS = 60
MOST_SECONDS = 3600
ROUTES = ["hosts", "hosts?limit=100", "programs", "workloads", "top?by=pid&limit=20", "changes"]


def resident_mib(collector):
    status = Path(f"/proc/{collector.popen.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def pass_costs(collector, count):
    """The CPU seconds of each of the first passes."""
    totals = [0]
    while len(totals) <= count:
        wait_for(lambda: own_figure(collector, "detect_passes_total") >= len(totals), "a pass",
                 timeout=MOST_SECONDS, interval=1)
        totals.append(own_figure(collector, "detect_cpu_seconds_total"))
    return [after - before for before, after in zip(totals, totals[1:])]


def route_ms(collector, route):
    times = []
    for _ in range(3):
        start = time.monotonic()
        collector.get(f"/api/v1/{route}").expect(200)
        times.append(1000 * (time.monotonic() - start))
    return statistics.median(times)


def measure(world, options):
    fleet = Fleet(options.hosts)
    flags = {"source_rate": 0, "min_interval": 0, "max_sources": options.hosts + 10}
    loader = world.collector(detect_interval=0, **flags)
    samples = fleet.load(loader.port, options.days, options.full_hours)
    fleet.catch_up(loader.port)
    loader.stop()
    print(f"{options.hosts:,} hosts, {fleet.series:,} series, {options.days:g} days, "
          f"{samples:,} samples, {loader.db.stat().st_size / 1e6:,.0f} MB", flush=True)

    collector = world.collector(db=loader.db, detect_interval=f"{options.pass_seconds}s", **flags)
    fleet.catch_up(collector.port)
    before_mib = resident_mib(collector)
    is_done = threading.Event()
    reporting = fleet.report_until(collector.port, is_done, MOST_SECONDS)
    try:
        costs = pass_costs(collector, options.passes)
        later = statistics.mean(costs[len(costs) // 2:])
        print("CPU seconds of each pass:", " ".join(f"{cost:.2f}" for cost in costs))
        print(f"the later half: {later:.2f} s, or {later / PASS_SECONDS:.1%} of a core")
        print(f"resident: {before_mib:.0f} MiB before, {resident_mib(collector):.0f} MiB after")
        for route in ROUTES:
            print(f"/api/v1/{route}: {route_ms(collector, route):.0f} ms", flush=True)
        if options.pages:
            subprocess.run(["node", ROOT / "tests/bench/pages.js", "--url", f"{collector.url}/"])
        found = {(row["kind"], row["labels"].get("host")) for row in collector.api("findings")
                 if row["severity"] != "info"}
    finally:
        is_done.set()
        reporting.join()
    wrong = found ^ {("leak", name) for name in fleet.leaking}
    if wrong or own_figure(collector, "detect_failures_total"):
        sys.exit(f"a pass failed, or {len(wrong)} findings are wrong or missing: {[*wrong][:5]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--full-hours", type=float, default=1, help="with a sample every 10 s")
    parser.add_argument("--passes", type=int, default=10)
    parser.add_argument("--pass-seconds", type=int, default=PASS_SECONDS)
    parser.add_argument("--pages", action="store_true", help="also time the pages, in Chromium")
    parser.add_argument("--quick", action="store_true", help="100 hosts, and passes 5 s apart")
    options = parser.parse_args()
    if options.quick:
        options.hosts, options.pass_seconds, options.passes = 100, 5, 4
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            measure(world, options)
        finally:
            world.close()


if __name__ == "__main__":
    main()
