"""One life of a server process on loopback: start, ask, watch, stop."""

import contextlib
import http.client
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from . import RaceError

WAIT_LIMIT_S = 60
SETTLE_LIMIT_S = 30
IDLE_WINDOW_S = 1.0
IDLE_CPU_S = 0.025
POLL_S = 0.005


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def scratch_home():
    """A folder for a server's data and log, over one life or several."""
    with tempfile.TemporaryDirectory(prefix="tidemark-bench-") as home:
        yield Path(home)


class Server:
    """A context manager; a process still running at the exit is killed."""

    def __init__(self, target, home, *more_flags):
        self.target, self.home, self.port = target, home, _free_port()
        self.more_flags = more_flags
        self.data = home / "data"
        self.ready_s = None
        self.peak_rss = 0
        self._process = self.usage = None  # usage is known once it has exited
        self._http = http.client.HTTPConnection("127.0.0.1", self.port, timeout=WAIT_LIMIT_S)

    def __enter__(self):
        self.data.mkdir(exist_ok=True)
        command = [*self.target.command(self.data, self.port), *self.more_flags]
        began = time.monotonic()
        with open(self.home / "log", "ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            self._wait_for(self._ready, "become ready")
        except BaseException:
            self.kill()
            raise
        self.ready_s = time.monotonic() - began
        return self

    def __exit__(self, *_):
        self.kill()

    def _wait_for(self, condition, what):
        deadline = time.monotonic() + WAIT_LIMIT_S
        while not condition():
            if time.monotonic() > deadline:
                raise RaceError(f"did not {what} in {WAIT_LIMIT_S} s")
            time.sleep(POLL_S)

    def _ready(self):
        if self._exited():
            raise self._exit_error()
        try:
            self.request(self.target.ready_path)
        except RaceError:
            return False
        return True

    def _exited(self):
        if self._process.returncode is None:
            # Not ru_maxrss: a child inherits that from this large process.
            self.peak_rss = self.memory_bytes("VmHWM") or self.peak_rss
            pid, status, usage = os.wait4(self._process.pid, os.WNOHANG)
            if pid:
                self._process.returncode = os.waitstatus_to_exitcode(status)
                self.usage = usage
        return self._process.returncode is not None

    def _exit_error(self):
        last_line = (self.home / "log").read_text(errors="replace").strip().splitlines()[-1:]
        return RaceError(f"exited with status {self._process.returncode}: {''.join(last_line)}")

    def _proc(self, name):
        return Path(f"/proc/{self._process.pid}/{name}").read_text()

    def _signal_and_wait(self, number):
        if not self._exited():
            os.kill(self._process.pid, number)
        self._http.close()
        self._wait_for(self._exited, "exit")

    def memory_bytes(self, field):
        """A field of /proc/PID/status; None once the process has ended."""
        fields = dict(line.split(":", 1) for line in self._proc("status").splitlines())
        return int(fields[field].split()[0]) * 1024 if field in fields else None

    def cpu_s(self):
        """User plus system time of all threads since the process began."""
        if self.usage:
            return self.usage.ru_utime + self.usage.ru_stime
        fields = self._proc("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def settle(self):
        """Waits for background work to end, seen as a second of next to no CPU."""
        for _ in range(int(SETTLE_LIMIT_S / IDLE_WINDOW_S)):
            before = self.cpu_s()
            time.sleep(IDLE_WINDOW_S)
            if self.cpu_s() - before < IDLE_CPU_S:
                return
        raise RaceError(f"still busy {SETTLE_LIMIT_S} s after the last request")

    def flush(self):
        self.target.flush(self)
        self.settle()

    def compact_and_stop(self):
        """Returns the bytes of the server's smallest form on disk."""
        self.target.compact(self)
        self.settle()
        self.stop()
        return self.target.compacted_bytes(self.data)

    def stop(self):
        self._signal_and_wait(signal.SIGTERM)
        if self._process.returncode != 0:
            raise self._exit_error()

    def kill(self):
        self._signal_and_wait(signal.SIGKILL)

    def request(self, path, params=None, method="GET"):
        """Returns the body of a 200 answer."""
        # A connection that is readable between requests has been closed by the server, as idle.
        if self._http.sock and select.select([self._http.sock], [], [], 0)[0]:
            self._http.close()
        try:
            self._http.request(method, f"{path}?{urlencode(params)}" if params else path)
            response = self._http.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException) as error:
            self._http.close()
            raise RaceError(f"{path}: {error!r}") from error
        if response.status != 200:
            raise RaceError(f"{path} {params or ''} gave {response.status}: {body[:200]!r}")
        return body

    def api(self, path, params=None, method="GET"):
        """Returns (the `data` of a Prometheus API answer, seconds until its last byte)."""
        began = time.perf_counter()
        body = self.request(path, params, method)
        took_s = time.perf_counter() - began
        try:
            return json.loads(body)["data"], took_s
        except (ValueError, KeyError, TypeError) as error:
            raise RaceError(f"{path} gave no Prometheus answer: {body[:200]!r}") from error
