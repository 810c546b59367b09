"""hosts, top and findings, as they are used in an incident and in CI."""

import json
import time

import pytest

from harness import program, run, wait_for
from harness.backfill import DAY, HOUR, MIB, MINUTE, history

GIB = 1024 * MIB


def program_series(host, name, size, span=10 * HOUR, **options):
    labels = {"host": host, "user": "www", "program": name}
    return [history("program_anonymous_bytes", labels, size, span, **options),
            history("program_processes", labels, 1, span, **options)]


def host_series(host, available, ago=0):
    return [history(name, {"host": host}, value, 10 * MINUTE, ago=ago) for name, value in [
        ("host_memory_total_bytes", 8 * GIB), ("host_memory_available_bytes", available),
        ("reporter_interval_seconds", 60), ("reporter_info", 1)]]


@pytest.fixture(scope="module")
def fleet(module_world):
    collector = module_world.collector(detect_interval="200ms")
    forks = {"host": "db1", "user": "www", "program": "forks"}
    pod = {"host": "web1", "cgroup": "/pods/a", "namespace": "shop", "workload": "cart",
           "container": "app", "pod": "cart-1"}
    collector.write([
        *host_series("db1", 2 * GIB), *host_series("web1", 6 * GIB),
        *host_series("web2", 6 * GIB, ago=HOUR),
        *program_series("web1", "leaky", lambda t: 100 * MIB + t * MIB / 60),
        *program_series("db1", "report", lambda t: 7 * GIB if t == DAY else MIB, 2 * DAY, ago=DAY),
        *program_series("db1", "forks", 1100 * MIB),
        history("program_proportional_bytes", forks, 110 * MIB, 10 * HOUR),
        history("host_oom_kills_total", {"host": "db1"}, lambda t: int(t > 300), 10 * MINUTE),
        history("process_anonymous_bytes", forks | {"pid": 41}, lambda t: 99 * MIB + t, 2 * HOUR),
        history("cgroup_memory_unreclaimable_bytes", pod, 700 * MIB, 2 * HOUR)])
    kinds = {"leak", "host_silent", "oom_kill"}
    wait_for(lambda: kinds <= {row["kind"] for row in collector.api("findings")})
    return collector


def tidemark(collector, *arguments, status=0):
    result = run("tidemark", *arguments, "--collector", collector.url)
    assert result.returncode == status, result.stderr
    return result.stderr if status == 2 else result.stdout


def rows(collector, *arguments):
    return [line.split() for line in tidemark(collector, *arguments).splitlines()[1:]]


def test_hosts_come_silent_first_and_then_fullest(fleet):
    hosts = rows(fleet, "hosts")
    assert [row[:2] for row in hosts] == [["web2", "silent"], ["db1", "up"], ["web1", "up"]]
    assert "75%" in hosts[1] and hosts[2][-3:] == ["+60", "MiB", "leaky"]
    assert [row[0] for row in rows(fleet, "hosts", "--sort", "name")] == ["db1", "web1", "web2"]


def test_top_counts_pages_that_forks_share_once(fleet):
    leaky, forks = rows(fleet, "top")
    assert (leaky[0], forks[0], forks[3:5]) == ("leaky", "forks", ["110", "MiB"])


def test_top_finds_one_sample_from_days_ago(fleet):
    first = rows(fleet, "top", "--sort", "peak", "--since", "7d")[0]
    assert first[0] == "report" and "7 GiB" in " ".join(first) and "█" in "".join(first)


@pytest.mark.parametrize("flags, start", [
    (["--by", "pid", "--program", "forks"], ["41", "forks", "db1", "99"]),
    (["--by", "cgroup", "--host", "web1"], ["/pods/a", "web1", "700"]),
    (["--by", "workload"], ["cart", "shop", "700"]),
], ids=["pid", "cgroup", "workload"])
def test_top_lists_other_subjects_with_their_history(fleet, flags, start):
    row, = rows(fleet, "top", *flags)
    assert row[:len(start)] == start and row[-1] == "▁" * 20


def test_a_watch_repeats_the_list(fleet, world):
    watch = world.spawn(program("tidemark"), "top", "--watch", "--interval", "100ms",
                        "--collector", fleet.url)
    wait_for(lambda: watch.log().count("leaky") >= 3)


def test_findings_are_narrowed_by_severity_and_age_and_can_fail_a_job(fleet):
    def listed(*flags):
        return json.loads(tidemark(fleet, "findings", "--json", *flags))

    order = ["info", "warning", "critical"]
    severities = [row["severity"] for row in listed()]
    assert len(set(severities)) > 1
    for least in order:
        worse = [name for name in severities if order.index(name) >= order.index(least)]
        assert [row["severity"] for row in listed("--severity", least)] == worse
        tidemark(fleet, "findings", "--fail-on", least, status=int(bool(worse)))
    tidemark(fleet, "findings", "--fail-on", "info", "--program", "forks")

    assert len(listed("--since", "1h")) == len(severities)
    wait_for(lambda: time.time() - 1.1 > max(row["opened_at"] for row in listed("--each")))
    assert listed("--since", "1s") == []


@pytest.mark.parametrize("arguments, choice", [
    (["findings", "--kind", "leek"], " leak "),
    (["findings", "--match", '{kind="leek"}'], " leak "),
    (["mute", "--kind", "leek"], " leak "),
    (["findings", "--fail-on", "bad"], "info|warning|critical"),
    (["findings", "--host", "wbe1-db1"], "it knows db1, "),
    (["mute", "--host", "web3"], "it knows web1, web2, db1"),
    (["top", "--host", "web3"], "web1"),
    (["hosts", "--host", "web3"], "web1"),
    (["backtest", "--since", "1m", "--host", "web3"], "web1"),
    (["findings", "--program", "leeky"], "it knows leaky"),
])
def test_an_unknown_name_is_an_error_that_names_the_choices(fleet, arguments, choice):
    assert choice in tidemark(fleet, *arguments, status=2)
    assert fleet.api("mutes") == []


def test_every_kind_is_among_the_choices(fleet):
    message = tidemark(fleet, "findings", "--kind", "leek", status=2).split()
    assert all(row["kind"] in message for row in fleet.api("model")["kinds"])


def test_a_finding_shows_what_why_found(world):
    collector = world.collector(detect_interval="200ms")
    labels = {"host": "db1", "user": "www", "program": "app"}
    collector.write([*program_series("db1", "app", lambda t: 100 * MIB + t * MIB / 60),
                     history("process_anonymous_bytes", labels | {"pid": 7},
                             lambda t: 100 * MIB + t * MIB / 60, 10 * HOUR),
                     *host_series("db1", GIB)])
    ready = {"X-Tidemark-Why": "ready"}
    question = wait_for(lambda: collector.push("up 1\n", "db1", ready, expect=None).body)
    finding = question.decode().split()[1]
    frame = {"function": "subscribe\u202e", "file": "bus.cc", "line": 41}
    why = {"verdict": "found", "bytes_per_second": 17476, "suspects": [
        {"share": 0.97, "confidence": "confirmed", "type": "Subscription", "stack": [frame]}]}
    collector.post("/api/v1/why", json={"finding": finding, "pid": 7, "why": why},
                   headers={"X-Tidemark-Source": "db1"}).expect(204)

    lines = wait_for(lambda: [row for row in rows(collector, "findings", finding)
                              if row[:1] in (["97%"], ["subscribe?"])])
    assert lines == [["97%", "confirmed", "Subscription"], ["subscribe?", "bus.cc:41"]]
    assert "\u202e" not in tidemark(collector, "findings", finding, "--json")
