"""The main job: a live process, a reporter, a collector, and the size read back from the API."""

import shutil
import subprocess
import time
import uuid

import pytest

from harness import require, wait_for

CHILD_BYTES = 64 << 20


def start_child(world):
    """Starts a program with a name of its own that touches 64 MiB and little else."""
    name = f"child-{uuid.uuid4().hex[:8]}"
    program = shutil.copy(require("dd"), world.folder / name)
    # dd fills its buffer, then blocks on a pipe that nobody reads.
    world.spawn(program, "if=/dev/zero", f"bs={CHILD_BYTES}", "count=1", "iflag=fullblock",
                stdout=subprocess.PIPE)
    return name


def test_a_childs_size_is_read_back_before_and_after_the_collector_is_killed(world):
    collector = world.collector(min_interval=0)
    world.reporter(collector)
    name = start_child(world)
    anonymous = f'tidemark_program_anonymous_bytes{{host="test-host",program="{name}"}}'
    resident = f'tidemark_program_resident_bytes{{host="test-host",program="{name}"}}'

    wait_for(lambda: (collector.value(anonymous) or 0) >= CHILD_BYTES, "the child's memory")
    seen_at = time.time()
    assert collector.value(anonymous, seen_at) == pytest.approx(CHILD_BYTES, rel=0.05)
    assert collector.value(resident, seen_at) == pytest.approx(CHILD_BYTES, rel=0.05)
    (before,) = collector.export(anonymous)

    collector.kill()
    collector.start()
    restarted_at = time.time()

    (after,) = collector.export(anonymous)
    assert set(zip(after["timestamps"], after["values"])) >= set(
        zip(before["timestamps"], before["values"]))
    assert collector.value(anonymous, seen_at) == pytest.approx(CHILD_BYTES, rel=0.05)

    wait_for(lambda: collector.value(f"timestamp({anonymous})") > restarted_at, "a new sample")
    assert collector.value(anonymous) == pytest.approx(CHILD_BYTES, rel=0.05)
