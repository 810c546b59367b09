"""The CPU time and memory of a process and its descendants."""

import contextlib
import ctypes
import os
import time
from pathlib import Path

LIBC = ctypes.CDLL(None)


def process_tree(pid):
    found = [pid]
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found += process_tree(int(child))
    return found


def cpu_seconds(root):
    total = 0.0
    for pid in process_tree(root):
        clock = ctypes.c_int()
        if LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
            continue
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            reaped_ticks = int(fields[13]) + int(fields[14])
            total += time.clock_gettime(clock.value) + reaped_ticks / os.sysconf("SC_CLK_TCK")
    return total


def memory_kb(root):
    total = {"Private_Dirty": 0, "Pss": 0, "Rss": 0}
    for pid in process_tree(root):
        with contextlib.suppress(OSError):
            for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
                key, _, rest = line.partition(":")
                if key in total:
                    total[key] += int(rest.split()[0])
    return total


def highest_dirty_kb(pid, seconds):
    """Of that process alone, read as often as the kernel answers."""
    highest, deadline = 0, time.monotonic() + seconds
    with open(f"/proc/{pid}/smaps_rollup", "rb", buffering=0) as rollup:
        while time.monotonic() < deadline:
            text = os.pread(rollup.fileno(), 4096, 0)
            highest = max(highest, int(text.partition(b"Private_Dirty:")[2].split()[0]))
    return highest
