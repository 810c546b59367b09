"""The reporter beside other agents: CPU a scan and memory, watching a crowd of processes.

Builds crowd.c, starts N idle processes under four program names, then runs
each target in turn, about one scan a second. After two warm-up scans:

  cpu_ms    mean user+system CPU per scan, threads and child processes included
            (children that have exited are known to 10 ms over the whole run)
  dirty_kb  median Private_Dirty of the target's process tree, between scans;
            pss_kb and rss_kb likewise
  peak_kb   highest Private_Dirty: it is also read without pause through a few
            more scans, which catches the moment of compression
  seen      crowd members the target reported; anything but N fails the run

Peers run with the work that Tidemark does not do (open files, threads) turned
off. Only process-exporter-smaps reads PSS. The tidemark target is
$TIDEMARK_BIN/tidemark-reporter (default build/bin); one push counts as one
scan. Servers bind 127.0.0.1 only. Exit status: 0 if all measured, else 1.
"""

import argparse
import json
import os
import signal
import statistics
import sys
import time
from pathlib import Path

from agentlib import Failure
from agentlib.crowd import running_crowd
from agentlib.targets import ALIASES, TARGETS
from agentlib.usage import highest_dirty_kb, memory_kb

MIN_SCANS = 3
MEASURE_SECONDS = 8  # stop early, after MIN_SCANS, when scans are slow
SETTLE_SECONDS = 0.2  # between the end of a scan and the memory sample
POLLED_SECONDS = 5


def measure(target, crowd, wanted_scans):
    scans, samples = [], []
    with target.cleanup:
        target.start(crowd)
        for _ in range(target.warmup_scans):
            baseline = target.next_scan()
        deadline = time.monotonic() + max(MEASURE_SECONDS, wanted_scans)
        for _ in range(wanted_scans):
            scans.append(target.next_scan())
            time.sleep(SETTLE_SECONDS)
            samples.append(memory_kb(target.process.pid))
            if len(scans) >= MIN_SCANS and time.monotonic() > deadline:
                break
        polled_kb = highest_dirty_kb(target.process.pid, POLLED_SECONDS)

    def median(key):
        return round(statistics.median(sample[key] for sample in samples))

    result = {
        "cpu_ms": None,
        "dirty_kb": median("Private_Dirty"),
        "peak_kb": max([polled_kb] + [sample["Private_Dirty"] for sample in samples] +
                       [scan.push_dirty_kb for scan in scans]),
        "pss_kb": median("Pss"),
        "rss_kb": median("Rss"),
        "scans": len(scans),
        "seen": None,
        **target.extra,
    }
    if target.scans_processes:
        result["cpu_ms"] = round((scans[-1].cpu - baseline.cpu) * 1000 / len(scans), 1)
        result["seen"] = next((s.seen for s in scans if s.seen != crowd.size), crowd.size)
        if result["seen"] != crowd.size:
            result["error"] = f"reported {result['seen']} of {crowd.size} crowd members"
    return result


def print_table(report):
    columns = ["cpu_ms", "dirty_kb", "peak_kb", "pss_kb", "rss_kb", "scans", "seen"]
    print(f"crowd of {report['crowd']} ({report['awake_percent']}% awake), "
          f"{report['host_processes']} processes on the host")
    print(f"{'target':24}" + "".join(f"{column:>10}" for column in columns))
    for name, result in report["targets"].items():
        cells = ("-" if result.get(column) is None else result[column] for column in columns)
        notes = (f"  {key}={value}" for key, value in result.items() if key not in columns)
        print(f"{name:24}" + "".join(f"{cell:>10}" for cell in cells) + "".join(notes))


def parse_arguments():
    choices = ", ".join([*TARGETS, *ALIASES])
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-n", "--processes", type=int, default=2000, metavar="N",
                        help="crowd size (default 2000)")
    parser.add_argument("--awake", type=int, default=0, metavar="PERCENT",
                        help="share of the crowd that wakes and grows every second (default 0); "
                             "an idle crowd flatters an agent that skips idle processes")
    parser.add_argument("--scans", type=int, default=6, help="scans to measure (default 6)")
    parser.add_argument("--only", default="tidemark,peers", metavar="A,B",
                        help=f"any of: {choices} (best is apps-plugin and collectd)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--quick", action="store_true", help="200 processes, 3 scans, best peers")
    args = parser.parse_args()
    if args.quick:
        args.processes, args.scans, args.only = 200, MIN_SCANS, "tidemark,best"
    args.only = [name for word in args.only.split(",") for name in ALIASES.get(word, [word])]
    if not set(args.only) <= set(TARGETS):
        parser.error(f"--only takes: {choices}")
    if not (1 <= args.processes <= 25000 and 1 <= args.scans <= 120 and 0 <= args.awake <= 100):
        parser.error("N runs from 1 to 25000, --scans from 1 to 120, --awake from 0 to 100")
    return args


def main():
    args = parse_arguments()
    if not Path("/proc/thread-self/children").exists():
        raise Failure("this kernel lacks CONFIG_PROC_CHILDREN; child processes would be missed")
    targets = {name: TARGETS[name]() for name in args.only}
    results = {}
    with running_crowd(args.processes, args.processes * args.awake // 100) as crowd:
        host_processes = sum(entry.isdigit() for entry in os.listdir("/proc"))
        for name, target in targets.items():
            try:
                results[name] = measure(target, crowd, args.scans)
            except (Failure, OSError) as failure:
                results[name] = {"error": str(failure)}
    report = {"crowd": args.processes, "awake_percent": args.awake,
              "host_processes": host_processes, "targets": results}
    if args.json:
        print(json.dumps(report))
    else:
        print_table(report)
    return int(any("error" in result for result in results.values()))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"agents: {failure}")
