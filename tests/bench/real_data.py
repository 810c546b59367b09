"""Bytes a sample on recordings of this machine, in Tidemark and in VictoriaMetrics.

It records the reporter and the node exporter, unless --recordings already holds them, so keep the
machine at work meanwhile. Each recording is loaded as it came, and with the series of every
scrape shuffled. Sizes are those after compaction and a clean stop, labels and indexes included.
"""

import argparse
import concurrent.futures
import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from racelib import RaceError, encode, recording, report
from racelib.send import Sender
from racelib.server import Server, scratch_home
from racelib.targets import TARGETS


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sources", nargs="*", default=list(recording.SOURCES), help="reporter, node-exporter")
    add("--recordings", type=Path, default=Path("build/recordings"), help="default: %(default)s")
    add("--samples", type=int, default=600, help="to record of each series (default: 600)")
    add("--interval", type=float, default=1, help="seconds between them (default: 1)")
    add("--quick", action="store_true", help="record 20 samples, and do not keep them")
    options = parser.parse_args()
    if unknown := set(options.sources) - set(recording.SOURCES):
        parser.error(f"no such source: {', '.join(unknown)}")
    return options


def record_missing(paths, samples, interval_s):
    missing = {source: path for source, path in paths.items() if not path.exists()}
    if missing:
        print(f"recording {', '.join(missing)} for {samples * interval_s:.0f} s", file=sys.stderr)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        jobs = [pool.submit(recording.record, source, path, samples, interval_s)
                for source, path in missing.items()]
    for job in jobs:
        job.result()


def sample_lines(scrapes):
    return [line for scrape in scrapes for line in scrape if not line.startswith(b"#")]


def shuffled(scrapes):
    """Drops the metadata, which has a place only ahead of its series."""
    rng = random.Random(1)
    kept = [[line for line in scrape if not line.startswith((b"# HELP", b"# TYPE"))]
            for scrape in scrapes]
    return [rng.sample(scrape, len(scrape)) for scrape in kept]


def check_stored(server, scrapes):
    """Compares times, and for Tidemark values too: VictoriaMetrics rounds them, and drops NaN."""
    exact = server.target.name == "tidemark"

    def key(time_ms, value):
        return int(time_ms), float(value) if exact else None

    fields = (line.rsplit(b" ", 2) for line in sample_lines(scrapes))
    wanted = Counter(key(time_ms, value) for _, value, time_ms in fields if value != b"NaN")
    exported = server.request("/api/v1/export", {"match[]": '{__name__=~".+"}', "start": 1})
    stored = Counter(key(*sample) for series in map(json.loads, exported.splitlines())
                     for sample in zip(series["timestamps"], series["values"]))
    if missing := wanted - stored:
        raise RaceError(f"{server.target.name} lost or changed {missing.total()} samples")


def stored_bytes(target, scrapes):
    lanes = encode.in_order(encode.text_request(b"\n".join(scrape) + b"\n") for scrape in scrapes)
    with scratch_home() as home:
        with Server(target, home, *target.keep_all_flags) as server:
            Sender(lanes, server.port).send()
            server.flush()
            server.stop()
        with Server(target, home, *target.keep_all_flags) as server:
            check_stored(server, scrapes)
            return server.compact_and_stop()


def series_of(line):
    return line.rsplit(b" ", 2)[0]


def compare(title, scrapes):
    lengths = Counter(map(series_of, sample_lines(scrapes)))
    print(f"\n{title}: {lengths.total():,} samples of {len(lengths):,} series in {len(scrapes)} "
          f"scrapes; the median series has {statistics.median(lengths.values()):.0f}")
    orders = {"bytes a sample": scrapes, "the same, shuffled": shuffled(scrapes)}
    print(report.comparison({
        f"{target.name} {target.version()}": {
            order: stored_bytes(target, ordered) / lengths.total()
            for order, ordered in orders.items()
        }
        for target in (TARGETS["vm"], TARGETS["tidemark"])
    }))


def compare_recording(source, path, least_samples):
    """Short-lived series are mostly labels, so the lasting ones are also judged by themselves."""
    scrapes = recording.read(path)
    compare(source, scrapes)
    lengths = Counter(map(series_of, sample_lines(scrapes)))
    lasting = {series for series, length in lengths.items() if length >= least_samples}
    if 0 < len(lasting) < len(lengths):
        compare(f"{source}, series of {least_samples} samples or more",
                [[line for line in scrape if series_of(line) in lasting] for scrape in scrapes])


def main():
    options = parse_options()
    with scratch_home() as scratch:
        if options.quick:
            options.recordings, options.samples, options.interval = scratch, 20, 0.2
        options.recordings.mkdir(parents=True, exist_ok=True)
        paths = {source: options.recordings / f"{source}.txt.gz" for source in options.sources}
        record_missing(paths, options.samples, options.interval)
        for source, path in paths.items():
            compare_recording(source, path, options.samples)


if __name__ == "__main__":
    report.exit_with(main)
