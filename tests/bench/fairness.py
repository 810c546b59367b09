"""Whether quiet sources notice while one source floods and slow queries fill the pool."""

import argparse
import collections
import concurrent.futures
import gzip
import http.client
import os
import statistics
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from harness import World, now_ms
from racelib import RaceError, report

QUIET_SOURCES = 200
QUIET_SERIES = 100
SOURCE_RATE = 200_000
FLOOD_FACTOR = 10
FLOOD_SERIES = 2000
FLOOD_CONNECTIONS = 4
QUERY_CONNECTIONS = 2 * os.cpu_count()
SLOW_QUERY = "sum(stddev_over_time(sin(quiet)[1m:20ms]))"


def connect(port):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=60)


def push(connection, source, body):
    headers = {"X-Tidemark-Source": source, "Content-Encoding": "gzip"}
    connection.request("POST", "/api/v1/import/prometheus", body, headers)
    response = connection.getresponse()
    response.read()
    return response.status


def paced(per_second, seconds):
    """Counts up at that pace, and ends on time even when the caller cannot keep it."""
    start = time.monotonic()
    for number in range(int(per_second * seconds)):
        time.sleep(max(0, start + number / per_second - time.monotonic()))
        if time.monotonic() > start + seconds + 1:
            return
        yield number


def flood(port, seconds):
    """Ignores Retry-After, as a flood does. Returns how often each status came."""
    connection = connect(port)
    body = gzip.compress("".join(f'flood{{n="{n}"}} {n}\n' for n in range(FLOOD_SERIES)).encode())
    per_second = FLOOD_FACTOR * SOURCE_RATE / FLOOD_SERIES / FLOOD_CONNECTIONS
    return collections.Counter(push(connection, "flood", body) for _ in paced(per_second, seconds))


def query(port, seconds):
    """Returns how long each query took."""
    connection, end, durations = connect(port), time.monotonic() + seconds, []
    while (start := time.monotonic()) < end:
        connection.request("GET", "/api/v1/query?" + urlencode({"query": SLOW_QUERY}))
        response = connection.getresponse()
        if b'"success"' not in (body := response.read()) and b'"timeout"' not in body:
            raise RaceError(f"the slow query failed: {body[:200]!r}")
        durations.append(time.monotonic() - start)
    return durations


class QuietFleet:
    """Each source pushes once a second, in turn."""

    def __init__(self, port):
        self.connections = [connect(port) for _ in range(QUIET_SOURCES)]
        self.pushes = 0
        self.start_ms = now_ms() - 120_000

    def run(self, seconds):
        """Returns how long each push took, in milliseconds."""
        durations = []
        for _ in paced(QUIET_SOURCES, seconds):
            number, source = divmod(self.pushes, QUIET_SOURCES)
            body = gzip.compress("".join(
                f'quiet{{host="{source}",n="{n}"}} {number} {self.start_ms + number * 1000}\n'
                for n in range(QUIET_SERIES)).encode(), 1)
            start = time.perf_counter()
            status = push(self.connections[source], f"quiet-{source}", body)
            durations.append((time.perf_counter() - start) * 1000)
            if status != 204:
                raise RaceError(f"a quiet source got {status}")
            self.pushes += 1
        return durations


def peak_mib(collector):
    status = Path(f"/proc/{collector.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def figures(durations, collector):
    return {
        "quiet pushes": len(durations),
        "median push, ms": statistics.median(durations),
        "p99 push, ms": statistics.quantiles(durations, n=100)[98],
        "peak memory, MiB": peak_mib(collector),
    }


def measure(collector, seconds):
    fleet = QuietFleet(collector.port)
    fleet.run(2)
    calm = figures(fleet.run(seconds), collector)
    # The flood's own Python stands for other machines, and should not delay the one that times.
    with concurrent.futures.ProcessPoolExecutor(
            FLOOD_CONNECTIONS + QUERY_CONNECTIONS, initializer=os.nice, initargs=(5,)) as pool:
        floods = [pool.submit(flood, collector.port, seconds + 1) for _ in range(FLOOD_CONNECTIONS)]
        queries = [pool.submit(query, collector.port, seconds + 1)
                   for _ in range(QUERY_CONNECTIONS)]
        time.sleep(1)
        durations = fleet.run(seconds / 2)
        halfway_mib = peak_mib(collector)
        stormy = figures(durations + fleet.run(seconds / 2), collector)
        statuses = sum((one.result() for one in floods), collections.Counter())
        query_times = [duration for one in queries for duration in one.result()]

    print(report.comparison({"calm": calm, "flood and queries": stormy}))
    multiple = FLOOD_SERIES / (seconds + 1) / SOURCE_RATE
    print(f"peak memory halfway through the flood: {halfway_mib:.1f} MiB")
    print(f"the flood offered {statuses.total() * multiple:.1f} times its limit,"
          f" and {statuses[204] * multiple:.2f} times it was taken")
    print(f"{len(query_times)} queries, median {statistics.median(query_times):.1f} s")
    lost = fleet.pushes * QUIET_SERIES - collector.value("sum(count_over_time(quiet[1h]))")
    print(f"quiet samples lost: {lost:.0f}")
    if lost:
        raise RaceError("quiet sources lost samples")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="5 seconds a phase instead of 20")
    seconds = 5 if parser.parse_args().quick else 20
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            measure(world.collector(source_rate=SOURCE_RATE, query_timeout="5s"), seconds)
        finally:
            world.close()


if __name__ == "__main__":
    report.exit_with(main)
