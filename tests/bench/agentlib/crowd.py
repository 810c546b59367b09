"""The processes that the agents watch."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import Failure


def installed(program):
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    if not path:
        raise Failure(f"{program} is not installed")
    return path


@dataclass
class Crowd:
    size: int
    names: list
    folder: Path

    @property
    def scan_timeout(self):
        return 10 + self.size // 400


@contextlib.contextmanager
def running_crowd(size, awake):
    with tempfile.TemporaryDirectory(prefix="agents-") as name:
        folder = Path(name)
        leader = folder / "crowd"
        source = Path(__file__).resolve().with_name("crowd.c")
        compile_crowd = [installed("cc"), "-O2", "-D_GNU_SOURCE", "-o", leader, source]
        if subprocess.run(compile_crowd).returncode:
            raise Failure("crowd.c did not compile")
        # Unique names keep another run's crowd out of this run's count.
        names = [f"crowd-{os.getpid() & 0xffff:04x}-{letter}" for letter in "abcd"]
        programs = [shutil.copy(leader, folder / each) for each in names]
        with subprocess.Popen([leader, str(size), str(awake), *programs],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            if not process.stdout.readline().startswith(b"ready"):
                raise Failure(f"could not start a crowd of {size}")
            yield Crowd(size, names, folder)
