"""Starts a collector on a scratch file, fills it with a generated fleet, and keeps it live."""

import argparse
import multiprocessing
import signal
import sys
import tempfile
import time
from functools import partial
from http.client import HTTPException
from pathlib import Path

from . import collector
from .fleet import SMALLEST_FLEET, Fleet
from .report import HOST_MARKER, Reporter
from .shapes import DAY, HOUR

LIVE_INTERVAL = 10
REPORTS_A_PUSH = 200
FINDINGS_PATIENCE = 300


def history_times(now, days):
    """Pairs of time and interval. The distant past is sparse, so that it loads in seconds."""
    recent = now - 2 * HOUR
    return [*((moment, 240) for moment in range(now - days * DAY, recent, 240)),
            *((moment, 30) for moment in range(recent, now, 30))]


def send(address, reporter, times):
    text = "".join(reporter.report(moment, interval) for moment, interval in times)
    for name in [reporter.host.name, *reporter.host.copies] if text else []:
        collector.push(address, name, text.replace(HOST_MARKER, name))


def load_host(options, now, index):
    fleet = Fleet(now, options.hosts)
    reporter = Reporter(fleet.hosts[index], fleet.booted)
    times = history_times(now, options.days)
    for first in range(0, len(times), REPORTS_A_PUSH):
        send(options.listen, reporter, times[first:first + REPORTS_A_PUSH])


def leave_signals_to_parent():
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def load_history(options, fleet):
    count = len(fleet.hosts)
    with multiprocessing.Pool(initializer=leave_signals_to_parent) as pool:
        loaded = pool.imap_unordered(partial(load_host, options, fleet.now), range(count))
        for done, _ in enumerate(loaded, 1):
            if sys.stderr.isatty():
                print(f"{done / count:.0%}", end="\r", file=sys.stderr)
    for mark in fleet.marks():
        collector.add_mark(options.listen, mark)


class LiveFeed:
    def __init__(self, address, fleet):
        self.address = address
        self.next_time = fleet.now
        self.reporters = [Reporter(host, fleet.booted) for host in fleet.hosts]

    def catch_up(self):
        # After a long sleep of the machine there is a gap, as there would be in a real fleet.
        self.next_time = max(self.next_time, time.time() - HOUR)
        times = []
        while self.next_time <= time.time():
            times.append((self.next_time, LIVE_INTERVAL))
            self.next_time += LIVE_INTERVAL
        if times:
            collector.push(self.address, "demo", "tidemark_demo_info 1\n")
        for reporter in self.reporters:
            send(self.address, reporter, times)

    def run_until(self, condition):
        while not condition():
            self.catch_up()
            time.sleep(0.25)


def run(options, folder):
    address = options.listen
    fleet = Fleet(int(time.time()), options.hosts)
    feed = LiveFeed(address, fleet)
    # The detectors wait until all is loaded: half a history looks like a silent fleet.
    with collector.running(address, folder, "--detect-interval", "0", "--source-rate", "0"):
        print(f"Generating the history of {options.hosts} hosts...", file=sys.stderr)
        load_history(options, fleet)
        feed.catch_up()
    with collector.running(address, folder, "--detect-interval", "3s"):
        deadline = time.monotonic() + FINDINGS_PATIENCE
        feed.run_until(lambda: collector.has_findings(address) or time.monotonic() > deadline)
        print(f"The demo is at http://{address}/ (Ctrl-C stops it and deletes it)", flush=True)
        feed.run_until(lambda: False)


def main():
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--listen", default="127.0.0.1:8434", metavar="HOST:PORT",
                        help="a loopback address (default: %(default)s)")
    parser.add_argument("--hosts", type=int, default=24, metavar="N",
                        help=f"at least {SMALLEST_FLEET} (default: %(default)s)")
    parser.add_argument("--days", type=int, default=7, choices=range(1, 31), metavar="N",
                        help="of history, 1 to 30 (default: %(default)s)")
    options = parser.parse_args()
    if options.hosts < SMALLEST_FLEET:
        parser.error(f"--hosts must be at least {SMALLEST_FLEET}, to hold all the incidents")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="tidemark-demo-") as folder:
            run(options, Path(folder))
    except KeyboardInterrupt:
        pass
    except (collector.DemoError, OSError, HTTPException) as error:
        sys.exit(f"demo: {error}")


if __name__ == "__main__":
    main()
