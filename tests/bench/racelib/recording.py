"""Recordings of this machine: gzipped Prometheus text with times, an empty line between scrapes."""

import gzip
import os
import queue
import time

from agentlib.sink import Sink
from harness import World, free_port, now_ms, require

from .server import scratch_home


def _reporter(world, samples, interval_s):
    pushes = queue.Queue()
    sink = Sink("/api/v1/import/prometheus", lambda _headers, body: pushes.put(body))
    reporter = world.reporter(sink.url, interval=f"{interval_s * 1000:.0f}ms")
    for _ in range(samples):
        yield gzip.decompress(pushes.get(timeout=interval_s + 60)).splitlines()
    reporter.stop()
    sink.close()


def _node_exporter(world, samples, interval_s):
    port = free_port()
    # Debian enables the systemd collector, which would dial D-Bus.
    exporter = world.serve(
        require("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{port}",
        "--no-collector.systemd", port=port, ready_path="/")
    began = time.monotonic()
    for number in range(samples):
        time.sleep(max(0, began + number * interval_s - time.monotonic()))
        stamp = b" %d" % now_ms()
        lines = exporter.get("/metrics").expect(200).body.splitlines()
        yield [line if line.startswith(b"#") else line + stamp for line in lines]


SOURCES = {"reporter": _reporter, "node-exporter": _node_exporter}


def record(source, path, samples, interval_s):
    unfinished = path.with_suffix(f".{os.getpid()}.part")
    with scratch_home() as home, gzip.open(unfinished, "wb", 1) as file:
        world = World(home)
        try:
            for lines in SOURCES[source](world, samples, interval_s):
                file.write(b"".join(line + b"\n" for line in lines if line) + b"\n")
        finally:
            world.close()
    unfinished.rename(path)


def read(path):
    """A list of lines for each scrape."""
    scrapes = gzip.decompress(path.read_bytes()).split(b"\n\n")
    return [scrape.splitlines() for scrape in scrapes if scrape]
