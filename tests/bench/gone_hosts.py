"""The list of ten live hosts, with and without 25,000 names that came and went."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from harness import World

HOST_SERIES = "host_memory_total_bytes", "host_memory_available_bytes", "reporter_interval_seconds"
LIVE_HOSTS = 10
PROGRAMS = 5
NAMES_A_PUSH = 500
REPEATS = 31
MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS


def reports(host, end_ms, minutes):
    series = [f'tidemark_{name}{{host="{host}"}}' for name in HOST_SERIES]
    series += [f'tidemark_program_{figure}{{host="{host}",program="job-{number}",user="ci"}}'
               for figure in ("anonymous_bytes", "processes") for number in range(PROGRAMS)]
    return "".join(f"{name} 60 {end_ms - ago * MINUTE_MS}\n"
                   for ago in reversed(range(minutes)) for name in series)


def start(world, gone, days):
    """The names take turns, evenly over the days and until ten minutes ago."""
    collector = world.collector(detect_interval=0, source_rate=0, source_series=0)
    now_ms = int(time.time() * 1000)
    last_ms, span_ms = now_ms - 10 * MINUTE_MS, int(days * DAY_MS)
    for first in range(0, gone, NAMES_A_PUSH):
        collector.push("".join(
            reports(f"runner-{number}", last_ms - span_ms * (gone - number) // gone, 5)
            for number in range(first, min(first + NAMES_A_PUSH, gone))))
    collector.push("".join(reports(f"live-{number}", now_ms, 90) for number in range(LIVE_HOSTS)))
    return collector


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gone", type=int, default=25_000)
    parser.add_argument("--days", type=float, default=30, help="over which they came and went")
    parser.add_argument("--quick", dest="gone", action="store_const", const=2500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            took = {start(world, gone, options.days): [] for gone in (0, options.gone)}
            for _ in range(REPEATS):
                for collector, times in took.items():
                    began = time.monotonic()
                    collector.get("/api/v1/hosts").expect(200)
                    times.append(1000 * (time.monotonic() - began))
            for gone, (collector, times) in zip((0, options.gone), took.items()):
                print(f"{gone:6,} gone: {statistics.median(times):6.1f} ms, "
                      f"{len(collector.api('hosts'))} hosts listed")
        finally:
            world.close()


if __name__ == "__main__":
    main()
