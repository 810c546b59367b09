"""The reporter's own memory through a million short-lived processes.

Children start in lots, and each lot lives until a push has shown it, so the reporter meets every
one. A rule makes each a program of its own, which churns the table of programs as well. Exits 1 if
a process was missed, or if private memory over the last third is over 10% above the first third's.
"""

import argparse
import gzip
import queue
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentlib.sink import Sink
from agentlib.usage import memory_kb

from harness import World, parse_text

LOT = 1000


def members_in(text):
    lines = (line for line in text.splitlines() if line.startswith("tidemark_program_processes"))
    return sum(value for _, labels, value in parse_text("\n".join(lines))
               if labels["program"] in ("churn", "[other]"))


def await_lot(pushes):
    """Whether the first pass that began after now saw the whole lot."""
    now_ms = time.time() * 1000
    while True:
        text = gzip.decompress(pushes.get(timeout=60)).decode()
        if int(text.rsplit(" ", 1)[1]) > now_ms:
            return members_in(text) >= LOT


def measure(world, lots):
    churn, config = world.folder / "churn", world.folder / "reporter.ini"
    subprocess.run(["cc", "-O2", "-static", "-o", churn, Path(__file__).with_suffix(".c")],
                   check=True)
    config.write_text("[program churn]\nexe = /churn$\ncmdline = [0-9]+ ([0-9]+)\nversion = $1\n")
    pushes = queue.Queue()
    sink = Sink("/api/v1/import/prometheus", lambda _, body: pushes.put(body))
    reporter = world.reporter(sink.url, config=config, interval="100ms")
    parent = world.spawn(churn, LOT, "_" * 12, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         bufsize=0).popen
    private_kb, missed = [], 0
    for _ in range(lots):
        parent.stdin.write(b"\n")
        parent.stdout.readline()
        missed += not await_lot(pushes)
        private_kb.append(memory_kb(reporter.pid)["Private_Dirty"])
    return private_kb, missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="30,000 processes")
    lots = 30 if parser.parse_args().quick else 1000
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            private_kb, missed = measure(world, lots)
        finally:
            world.close()

    third = lots // 3
    first, last = statistics.median(private_kb[:third]), statistics.median(private_kb[-third:])
    print(f"{lots * LOT} processes, {missed} lots missed; median private memory {first:.0f} kB "
          f"in the first third, {last:.0f} kB in the last; highest {max(private_kb)} kB")
    return int(missed > 0 or last > first * 1.1)


if __name__ == "__main__":
    sys.exit(main())
