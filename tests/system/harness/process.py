"""Child processes that never outlive their test, ports for them, and waiting."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from .paths import program

DEADLINE_S = 60

_port_claims = []
_state_home = tempfile.TemporaryDirectory(prefix="tidemark-state-")


def free_port():
    """A loopback port that stays ours while a server restarts.

    It lies below the ephemeral range, so no outgoing connection takes it, and an abstract socket
    named after it keeps parallel tests away.
    """
    for port in random.SystemRandom().sample(range(15000, 32000), 100):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0tidemark-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _port_claims.append(claim)
        return port
    raise RuntimeError("found no free port")


def wait_for(condition, what=None, timeout=DEADLINE_S, interval=0.05):
    """Calls condition() until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or condition.__name__}")
        time.sleep(interval)
    return result


def environment(extra=None):
    """Our environment without the developer's own Tidemark settings, proxies and spools."""
    kept = {
        name: value for name, value in os.environ.items()
        if not name.startswith("TIDEMARK_") and not name.lower().endswith("_proxy")
    }
    kept["XDG_STATE_HOME"] = _state_home.name
    return kept | {name: str(value) for name, value in (extra or {}).items()}


def run(name, *arguments, env=None, timeout=DEADLINE_S, text=True, **options):
    """Runs one of Tidemark's programs to its end, and returns a subprocess.CompletedProcess."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [program(name), *map(str, arguments)], env=environment(env), timeout=timeout, text=text,
        capture_output=True, **options)


class Process:
    """A command in a process group of its own, with its output in a file. It can be restarted."""

    def __init__(self, command, log_path, env=None, **options):
        self.command = [str(word) for word in command]
        self.log_path = Path(log_path)
        self.env = env
        self.options = {"stdin": subprocess.DEVNULL, "cwd": self.log_path.parent} | options
        self.popen = None

    @property
    def pid(self):
        return self.popen.pid

    @property
    def running(self):
        return self.popen is not None and self.popen.poll() is None

    def start(self):
        assert not self.running
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, env=environment(self.env), start_new_session=True,
                **({"stdout": log, "stderr": log} | self.options))
        return self

    def log(self):
        """Standard output and error so far, over all starts."""
        return self.log_path.read_text(errors="replace")

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, timeout=DEADLINE_S):
        return self.popen.wait(timeout)

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        """Sends SIGKILL to the process and all that it started."""
        if self.popen is None:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def restart(self):
        if self.running:
            self.stop()
        return self.start()
