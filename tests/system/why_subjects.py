"""Programs for `tidemark why` to look into, and what this machine lets it do."""

import ctypes
import json
import os
import platform
import struct
import subprocess
from pathlib import Path

import pytest

from harness import require, run, wait_for

SOURCES = Path(__file__).parent / "why"


def build_subject(folder, name="subject"):
    subprocess.run([require("cc"), "-O2", "-g", "-fomit-frame-pointer", "-pthread", "-o",
                    folder / name, SOURCES / "subject.c"], check=True)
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


def _may_set_a_breakpoint():
    """Asks the kernel itself, so that a fault in the product cannot skip its own tests."""
    perf_event_open, type_breakpoint, on_execution, disabled_and_user_only = 298, 5, 4, 0b1100001
    attributes = struct.pack("IIQQQQQIIQQ", type_breakpoint, 72, 0, 1, 0, 0, disabled_and_user_only,
                             0, on_execution, 0x10000, 8)
    event = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, 0)
    if event >= 0:
        os.close(event)
    return event >= 0


needs_reading = pytest.mark.skipif(
    not _may_read_a_sibling(), reason="Yama forbids reading another process's memory")
needs_breakpoints = pytest.mark.skipif(
    platform.machine() != "x86_64" or not _may_set_a_breakpoint(),
    reason="the kernel refuses hardware breakpoints")
