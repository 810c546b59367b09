"""Real servers and runtimes under load, healthy and with a planted leak: who notifies, and when."""

import argparse
import resource
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import World
from harness.webhook import serving_webhook
from softwarelib.subjects import SUBJECTS

REQUESTS_A_SECOND = 20
# A leak is to last this many times --detect-after: 12 hours, at its default.
LEAK_UNITS = 24
MOST_ERROR = 0.3


def drive(subject, seconds):
    """Returns when it ran out, or None."""
    start = time.time()
    for subject.count in range(int(seconds * REQUESTS_A_SECOND)):
        time.sleep(max(start + subject.count / REQUESTS_A_SECOND - time.time(), 0))
        asked = time.time()
        try:
            subject.request()
        except OSError:
            return asked
    return None


def judge(subject, messages, started, ran_out):
    """A row of the table, and whether it is as it should be."""
    told = [message for message in messages
            if message["event"] != "resolved" and message["labels"].get("program") == subject.name]
    if not subject.leaks:
        words = "; ".join(message["summary"] for message in told)
        return "ran out" if ran_out else words or "quiet", not told and not ran_out
    if not ran_out or not told or told[0]["updated_at"] > ran_out:
        return "was not told in time" if ran_out else "did not run out", False
    first = told[0]
    left, evidence = ran_out - first["updated_at"], first["evidence"]
    error = evidence.get("seconds_to_limit", 0) / left - 1
    return (f"{first['kind']} ({evidence.get('measure')}, {evidence.get('limit')}), with "
            f"{left / (ran_out - started):.0%} of {ran_out - started:.0f} s left, "
            f"time left {error:+.0%}, {len(told)} notifications"), abs(error) <= MOST_ERROR


def measure(world, webhook, options):
    seconds = LEAK_UNITS * options.detect_after
    subjects = [kind(world, leaks, int(seconds * REQUESTS_A_SECOND)) for kind in SUBJECTS
                for leaks in (False, True) if not options.only or kind.title in options.only]
    config = world.folder / "reporter.conf"
    config.write_text("".join(f"[program {subject.name}]\n{subject.named_by} = {subject.name}\n"
                              for subject in subjects))
    running = []
    try:
        for subject in subjects:
            subject.start()
            running.append(subject)
        collector = world.collector(detect_after=f"{options.detect_after}s", min_interval=0,
                                    detect_interval=f"{options.detect_after * 100}ms",
                                    notify=webhook.url, db=options.db)
        world.reporter(collector, config=config, interval=f"{options.detect_after * 25}ms")
        started = time.time()
        with ThreadPoolExecutor(len(subjects)) as pool:
            ends = list(pool.map(lambda subject: drive(subject, 1.5 * seconds), subjects))
    finally:
        for subject in running:
            subject.close()

    is_right = True
    for subject, ran_out in zip(subjects, ends):
        words, holds = judge(subject, webhook.bodies, started, ran_out)
        is_right &= holds
        print(f"{'ok' if holds else 'WRONG':5} {subject.name:18} {words}")
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detect-after", type=int, default=10, metavar="SECONDS")
    parser.add_argument("--quick", dest="detect_after", action="store_const", const=5)
    parser.add_argument("--only", nargs="+", choices=[kind.title for kind in SUBJECTS])
    parser.add_argument("--db", help="keep the collector's file there")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with tempfile.TemporaryDirectory() as folder, serving_webhook() as webhook:
        world = World(Path(folder))
        try:
            return 0 if measure(world, webhook, options) else 1
        finally:
            world.close()


if __name__ == "__main__":
    sys.exit(main())
