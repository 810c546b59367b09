"""The demo's own collector: starting it, talking to it and stopping it."""

import http.client
import json
import os
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

PROGRAMS = Path(os.environ.get("TIDEMARK_BIN") or Path(__file__).parent.parent / "build" / "bin")


class DemoError(Exception):
    pass


def request(address, method, path, body=None, headers=None):
    with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        text = reply.read().decode()
    if reply.status >= 300:
        raise DemoError(f"the collector answered {path} with {reply.status}: {text}")
    return text


def push(address, source, text):
    headers = {"Content-Type": "text/plain", "X-Tidemark-Source": source}
    request(address, "POST", "/api/v1/import/prometheus", text.encode(), headers)


def add_mark(address, mark):
    headers = {"Content-Type": "application/json"}
    request(address, "POST", "/api/v1/marks", json.dumps(mark), headers)


def has_findings(address):
    """Whether a whole pass is done: each kind of finding shows as soon as its detector has run."""
    passes = request(address, "GET", "/metrics?match[]=tidemark_collector_detect_passes_total")
    return float(passes.splitlines()[-1].split()[-1]) > 0


def _answers(address):
    try:
        request(address, "GET", "/-/ready")
        return True
    except (OSError, http.client.HTTPException, DemoError):
        return False


@contextmanager
def running(address, folder, *flags):
    """Yields once the collector is ready. It logs to a file in folder, beside its database."""
    program, log = PROGRAMS / "tidemark-collector", folder / "collector.log"
    if not program.exists():
        raise DemoError(f"there is no {program}; ./dev demo builds it")
    # Generated samples must never reach a real collector, nor its settings the demo's.
    if _answers(address):
        raise DemoError(f"{address} is in use; choose another address with --listen")
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("TIDEMARK_")}
    with log.open("w") as output:
        process = subprocess.Popen(
            [program, "--listen", address, "--db", folder / "demo.db", *flags],
            env=environment, stdout=output, stderr=output)
    try:
        while not _answers(address):
            if process.poll() is not None:
                raise DemoError(log.read_text().strip() or "the collector did not start")
            time.sleep(0.05)
        yield
    finally:
        process.terminate()
        process.wait()
