"""A stand-in for the collector, which keeps every push and answers as a test tells it to."""

import email.utils
import gzip
import http.server
import os
import subprocess
import sys
import textwrap
import threading
import time
from dataclasses import dataclass
from functools import cached_property

import pytest

from harness import parse_text, run, wait_for


class Samples:
    def __init__(self, text):
        self.text = text

    @cached_property
    def parsed(self):
        return parse_text(self.text)

    def find(self, name, **labels):
        """(labels, value) for each sample of tidemark_NAME, or of NAME, that has those labels."""
        wanted = {key: str(value) for key, value in labels.items()}.items()
        return [(found, value) for metric, found, value in self.parsed
                if metric in (name, "tidemark_" + name) and wanted <= found.items()]

    def value(self, name, **labels):
        """Their sum, or None without any."""
        found = self.find(name, **labels)
        return sum(value for _, value in found) if found else None

    @cached_property
    def time_ms(self):
        line = self.text[self.text.index("\ntidemark_reporter_interval_seconds") + 1:]
        return int(line[:line.index("\n")].rpartition(" ")[2])


def once(*arguments, **options):
    result = run("tidemark-reporter", "--once", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return Samples(result.stdout)


def unique(name):
    return f"{name}-{os.getpid()}"


class Stepped:
    """A command that prints a line after each step, and takes the next when it reads one."""

    def __init__(self, world, name, *command):
        self.name = name
        self.process = world.spawn(
            *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.process.popen.stdout.readline(), self.process.log()

    def step(self):
        self.process.popen.stdin.write(b"\n")
        assert self.process.popen.stdout.readline()


class Script(Stepped):
    """A Python script whose steps end in pause()."""

    def __init__(self, world, name, source):
        path = world.folder / (unique(name) + ".py")
        path.write_text("import mmap, os, resource, sys, threading, time\n"
                        "def pause(): print(flush=True); input()\n" + textwrap.dedent(source))
        super().__init__(world, path.name, sys.executable, path)


@dataclass
class Push:
    samples: Samples
    status: int
    arrived: float


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def date_time_string(self, timestamp=None):
        return email.utils.formatdate(time.time() + self.server.clock_ahead_s, usegmt=True)

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for header in [("Content-Length", len(body)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(*self.server.answer_get(self.path))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        samples = Samples(gzip.decompress(body).decode())
        if self.server.answer_post:
            self.reply(*self.server.answer_post(samples))
            return
        if samples.text == "# check\n":
            self.reply(204)
            return
        status = self.server.answer(samples)
        self.server.pushes.append(Push(samples, status, time.monotonic()))
        self.reply(status, headers=[("Retry-After", 1)] if status == 429 else [])

    def log_message(self, *_):
        pass


class Sink(http.server.ThreadingHTTPServer):
    def __init__(self, port=0, clock_ahead_s=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pushes = []
        self.answer = lambda samples: 204
        self.clock_ahead_s = clock_ahead_s
        self.page = b""
        # These two give a status, and perhaps a body and headers. The second keeps no push.
        self.answer_get = lambda path: (200, self.page)
        self.answer_post = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A reporter that is stopped leaves in the middle of a push."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def taken(self):
        return [push.samples for push in list(self.pushes) if push.status == 204]

    def until(self, condition, what):
        """The first samples, of those that are taken from now on, that meet the condition."""
        seen = len(self.pushes)

        def look():
            nonlocal seen
            for push in self.pushes[seen:]:
                seen += 1
                if push.status == 204 and condition(push.samples):
                    return push.samples

        return wait_for(look, what, interval=0.02)

    def next(self):
        """The first samples that are stamped after this call."""
        now_ms = time.time() * 1000
        return self.until(lambda samples: samples.time_ms > now_ms, "the next sample")


@pytest.fixture(name="sink")
def sink_fixture():
    with Sink() as sink:
        yield sink
