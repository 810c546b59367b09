"""Programs for `tidemark why` to look into, and what this machine lets it do."""

import ctypes
import functools
import json
import os
import platform
import struct
import subprocess
from pathlib import Path

import pytest

from harness import require, run, wait_for

SOURCES = Path(__file__).parent / "why"
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}


def build_subject(folder, *flags, name="subject"):
    subprocess.run([require("cc"), "-O2", "-g", "-fomit-frame-pointer", "-pthread", *flags, "-o", folder / name,
                    SOURCES / "subject.c"], check=True)
    return folder / name


def start(world, *command, **options):
    subject = world.spawn(*command, **options)
    wait_for(lambda: "ready" in subject.log() or not subject.running, "the subject to be ready")
    assert subject.running, subject.log()
    return subject


def examine(pid, *arguments, duration="3s"):
    result = run("tidemark", "why", pid, "--for", duration, "--json", *arguments)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def functions(suspect):
    return [frame.get("function") for frame in suspect.get("stack", [])]


def _may_read_a_sibling():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    level = int(scope.read_text()) if scope.exists() else 0
    return level == 0 or (level < 3 and os.geteuid() == 0)


@functools.cache
def _may_open_event(kind, breakpoint_kind=0):
    """Asks the kernel itself, so that a fault in the product cannot skip its own tests."""
    exclude_kernel_and_disabled = 1 << 5 | 1 << 6 | 1
    attributes = struct.pack("IIQQQQQIIQQ", kind, 72, 0, 1, 0, 0, exclude_kernel_and_disabled, 0, breakpoint_kind,
                             0x10000 if breakpoint_kind else 0, 8 if breakpoint_kind else 0)
    event = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN.get(platform.machine(), -1), attributes, 0, -1, -1, 0)
    if event >= 0:
        os.close(event)
    return event >= 0


needs_reading = pytest.mark.skipif(not _may_read_a_sibling(), reason="Yama forbids reading another process's memory")
needs_breakpoints = pytest.mark.skipif(platform.machine() != "x86_64" or not _may_open_event(5, 4),
                                       reason="the kernel refuses hardware breakpoints")
