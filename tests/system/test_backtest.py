"""What stored history would have notified, through the route and the command."""

import json
import socket

import pytest

from harness import run, wait_for
from harness.backfill import DAY, HOUR, MIB, history
from harness.webhook import serving_webhook

SPAN = 2 * DAY


def scene():
    """A leak from the second day on, a kill at noon of the first, and an hour of silence."""
    def host(name, metric, value):
        return history(f"host_{metric}", {"host": name}, value, SPAN, 120)

    def grown(t):
        return 200 * MIB + 1e4 * max(t - DAY, 0)

    return [history("process_anonymous_bytes", {"host": "db1", "program": "app", "pid": 7}, grown,
                    SPAN, 120),
            host("db1", "memory_total_bytes", 4096 * MIB),
            host("db1", "memory_available_bytes", lambda t: 2048 * MIB - grown(t)),
            host("db1", "oom_kills_total", lambda t: t > 12 * HOUR),
            host("web1", "memory_total_bytes", lambda t: None if 0 < t - 18 * HOUR < HOUR else 1e9)]


@pytest.fixture(scope="module")
def series():
    return scene()


@pytest.fixture(scope="module")
def start(series):
    return series[0][1][0][0] / 1000


@pytest.fixture(scope="module")
def hook():
    with serving_webhook() as server:
        yield server


@pytest.fixture(scope="module")
def collector(module_world, series, hook):
    collector = module_world.collector(detect_interval=0, notify=hook.url, name="c")
    collector.write(series)
    return collector


@pytest.fixture(scope="module")
def told(collector, start):
    return collector.api("backtest", start=start, end=start + SPAN, step="10m")


def test_it_says_when_each_would_have_been_told_and_changes_nothing(collector, hook, told, start):
    assert [(body["event"], body["kind"]) for body in told] == [
        ("opened", "oom_kill"), ("resolved", "oom_kill"), ("opened", "host_silent"),
        ("resolved", "host_silent"), ("opened", "leak")]
    hours = [(body["time"] - start) / HOUR for body in told]
    assert 12 < hours[0] < 12.5 < hours[1] < 13.5 and 18 < hours[2] < 19 < hours[3] < 19.5
    assert hours[4] > 24
    assert collector.api("findings", state="all") == hook.bodies == []


def test_later_samples_change_nothing(world, series, told, start):
    end = told[-1]["time"] * 1000
    different = world.collector(detect_interval=0, name="c")
    different.write([(labels, [(time, value if time <= end else time % 7e9)
                               for time, value in samples]) for labels, samples in series]
                    + [({"__name__": "tidemark_host_memory_total_bytes", "host": "later"},
                        [(int(end) + 1, 1.0)])])
    assert different.api("backtest", start=start, end=end / 1000, step="10m") == told


def test_an_engine_gives_the_same_and_its_failure_is_an_error(world, series, told, start):
    engine = world.prometheus()
    for hour in range(SPAN // HOUR + 1):
        engine.write([(labels, [s for s in samples if (s[0] / 1000 - start) // HOUR == hour])
                      for labels, samples in series])
    viewer = world.collector(engine=engine.url, detect_interval=0)
    arguments = "backtest", "--collector", viewer.url, "--since", "2d", "--step", "30m", "--json"
    assert [(body["event"], body["kind"]) for body in json.loads(run("tidemark", *arguments).stdout)
            if body["kind"] == "leak"] == [("opened", "leak")]
    engine.kill()
    result = run("tidemark", *arguments)
    assert result.returncode == 2 and "the pass at " in result.stderr


def test_the_command_lists_what_is_selected(collector):
    def backtest(*flags):
        return run("tidemark", "backtest", "--collector", collector.url, "--since", "2d", *flags)

    shown = backtest("--kind", "oom_kill").stdout
    assert "The kernel killed 1 process" in shown and "leak" not in shown
    assert "In 2d: 1 notification about 1 cause" in shown
    assert backtest("--until", "3d ago").stdout.startswith("Nothing would have been notified")
    assert "has history in that time" in backtest("--until", "3d ago").stderr
    assert "history begins only at" in backtest("--until", "1d ago").stderr
    assert backtest("--since", "1d").stderr == ""
    assert "leek" in backtest("--kind", "leek").stderr


@pytest.mark.parametrize("parameters, cause", [
    ({}, "start"), ({"start": 4e9}, "before the end and the present"),
    ({"start": 1e9, "step": "1m"}, "limit of 11000 passes"), ({"start": 1e9, "step": 0}, "step")])
def test_a_wrong_range_is_refused(collector, parameters, cause):
    assert cause in collector.get("/api/v1/backtest", **parameters).expect(400).json()["error"]


def test_two_may_run_at_once_and_each_ends_when_its_client_leaves(collector, start):
    def one_more():
        return collector.get("/api/v1/backtest", start=start, end=start + 1).status

    clients = [socket.create_connection(("127.0.0.1", collector.port)) for _ in range(2)]
    for client in clients:
        client.sendall(f"GET /api/v1/backtest?start={start}&step=16 HTTP/1.1\r\n"
                       "Host: 127.0.0.1\r\n\r\n".encode())
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert one_more() == 503
    for client in clients:
        client.close()
    wait_for(lambda: one_more() == 200, "room for another")
