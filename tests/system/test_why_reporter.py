"""A reporter with --why, and a stand-in for the collector that asks it."""

import gzip
import http.server
import json
import os
import shutil
import threading

import pytest

from harness import program, require, run, wait_for
from harness.backfill import DAY, MIB, backfill, history
from why_subjects import build_subject, needs_reading, start

pytestmark = needs_reading


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.reply(200)

    def do_POST(self):
        asker, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/v1/why":
            asker.answers.append(json.loads(body))
            self.reply(asker.statuses.pop(0) if asker.statuses else 204)
            return
        gzip.decompress(body)
        asker.readiness.append(self.headers["X-Tidemark-Why"] == "ready")
        self.reply(200, asker.request.encode())

    def log_message(self, *_):
        pass


class Asker(http.server.ThreadingHTTPServer):
    """Asks in every reply, whether or not the reporter is ready."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.request, self.answers, self.statuses, self.readiness = "", [], [], []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        """A reporter that is stopped leaves in the middle of a push."""

    def more_pushes(self, count):
        seen = len(self.readiness)
        wait_for(lambda: len(self.readiness) >= seen + count, "more pushes")


@pytest.fixture
def asker():
    with Asker() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def subject(module_world):
    return start(module_world, build_subject(module_world.folder, name="why-me"), "leak")


def test_it_examines_once_and_keeps_the_answer_until_it_is_taken(world, asker, subject):
    asker.request, asker.statuses = f"why 9b1f {subject.pid} why-me\n", [503]
    world.reporter(asker, why=True, why_for="1500ms", interval="100ms")

    wait_for(lambda: len(asker.answers) == 2, "the answer, and its repeat")
    asker.more_pushes(3)
    first, second = asker.answers
    assert first == second
    assert (first["finding"], first["pid"]) == ("9b1f", subject.pid)
    assert first["why"]["program"] == "why-me"
    assert asker.readiness[0] and not any(asker.readiness[1:])


def test_a_real_collector_asks_and_shows_the_answer_with_the_finding(world, subject):
    collector = world.collector(detect_interval="100ms")
    labels = {"host": "test-host", "user": "svc", "program": "why-me", "pid": subject.pid}
    # Only a leak that notifies is examined, so it needs a limit nearer than this machine's memory.
    backfill(collector, [
        history("process_anonymous_bytes", labels, lambda t: 100 * MIB + 1e4 * t, DAY, 300, 1),
        history("process_virtual_bytes", labels, lambda t: 200 * MIB + 1e4 * t, DAY, 300, 1),
        history("process_address_limit_bytes", labels, 1500 * MIB, DAY, 300, 1)])
    world.reporter(collector, why=True, why_for="2s")

    (finding,) = wait_for(lambda: [found for found in collector.api("findings")
                                   if "why" in found["evidence"]], "the answer")
    shown = run("tidemark", "findings", finding["id"], "--collector", collector.url).stdout
    assert f"why-me (pid {subject.pid}) " in shown


def test_it_refuses_a_process_that_it_reports_under_another_name(world, asker, subject):
    asker.request = f"why 9b1f {subject.pid} something-else\n"
    world.reporter(asker, why=True, interval="100ms")

    (answer,) = wait_for(lambda: asker.answers, "the refusal")
    assert answer == {"finding": "9b1f", "pid": subject.pid,
                      "error": "this host reports no such process of that program"}


@pytest.mark.parametrize("flag, request_line", [
    (False, "why 9b1f {pid} why-me"), (True, "why 9b1f {pid}--exact why-me"),
    (True, 'why "x" {pid} why-me')])
def test_it_ignores_an_unwanted_or_malformed_request(world, asker, subject, flag, request_line):
    asker.request = request_line.format(pid=subject.pid)
    reporter = world.reporter(asker, why=flag, interval="100ms")

    asker.more_pushes(3)
    assert set(asker.readiness) == {flag}
    assert not asker.answers and "examin" not in reporter.log()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can grant a capability")
def test_the_capabilities_of_the_unit_reach_another_users_process(world, asker, subject):
    for name in ("tidemark", "tidemark-reporter"):
        shutil.copy(program(name), world.folder)
    asker.request = "why 9b1f 0 why-me\n"
    capabilities = "+sys_ptrace,+dac_read_search"
    reporter = world.spawn(
        require("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
        f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}", "--no-new-privs",
        world.folder / "tidemark-reporter", "--collector", asker.url, "--interval", "100ms",
        "--why", "--why-for", "1s")

    wait_for(lambda: asker.answers or not reporter.running, "the answer")
    if reporter.log().startswith("setpriv:"):
        pytest.skip(f"this container withholds the capability: {reporter.log().strip()}")
    assert "census" in asker.answers[0]["why"]["methods"]
