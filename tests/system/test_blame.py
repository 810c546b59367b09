"""Histories that are easily misread: a finding must have its own subject's limit, kills and past.

Each is backtested, so what is asserted is all that anyone would have been told.
"""

import pytest

from harness.backfill import DAY, HOUR, MIB, MINUTE, after_passes, backfill, history

GIB = 1024 * MIB


def series(labels, span, step=MINUTE, ago=0, **values):
    """Each keyword is the whole name of a metric."""
    made = [(name, *history("", labels, value, span, step, ago)) for name, value in values.items()]
    return [(packed | {"__name__": name}, samples) for name, packed, samples in made]


def own(labels, span, step=MINUTE, ago=0, **values):
    return [history(name, labels, value, span, step, ago) for name, value in values.items()]


@pytest.fixture
def told(world):
    def backtest(made, span, minute=0):
        """Samples fall into blocks by the clock, so the history is moved to end at a fixed time."""
        now = max(samples[-1][0] for _, samples in made)
        end = (now // 1000 // DAY - 1) * DAY + minute * MINUTE
        collector = world.collector(detect_interval=0, source_rate=0)
        collector.write([(labels, [(round(time - now, -3) + end * 1000, value)
                                   for time, value in samples]) for labels, samples in made])
        bodies = collector.api("backtest", start=end - span, end=end, step="5m")
        return [body["text"] for body in bodies if body["event"] != "resolved"]
    return backtest


@pytest.fixture
def collector(world):
    return world.collector(detect_interval="100ms", source_rate=0)


def found_in(collector, made, kind):
    backfill(collector, made)
    return [finding for finding in after_passes(collector, 2) if finding["kind"] == kind]


def pod(name):
    return {"namespace": "shop", "pod": f"api-7d9f8b6c5d-{name}", "container": "app"}


def jvm_in_a_pod(library, resident, span=10 * HOUR):
    """It has taken a heap of 3 GiB, in a container of 6."""
    target = {"job": "api", "instance": "10.0.0.5:8080", **pod("bbbbb")}
    made = series({"node": "k1", **pod("bbbbb")}, span, container_memory_rss=resident,
                  container_spec_memory_limit_bytes=6 * GIB)
    if library == "micrometer":
        for pool in "G1 Eden Space", "G1 Old Gen":
            made += series(target | {"area": "heap", "id": pool}, span,
                           jvm_memory_committed_bytes=1.5 * GIB)
        return made
    name = {"1.0": "jvm_memory_committed_bytes", "0.16": "jvm_memory_bytes_committed"}[library]
    return [*made, *series(target, span, process_resident_memory_bytes=resident),
            *series(target | {"area": "heap"}, span, **{name: 3 * GIB}),
            *series(target | {"area": "nonheap"}, span, **{name: 2 * GIB})]


@pytest.mark.parametrize("library", ["1.0", "0.16", "micrometer"])
def test_a_jvm_that_touches_its_heap_is_no_leak(told, library):
    made = jvm_in_a_pod(library, lambda t: GIB * (0.8 + 2.4 * min(t / (7 * HOUR), 1)))
    assert told(made, 10 * HOUR) == []


@pytest.mark.parametrize("library", ["1.0", "micrometer"])
def test_a_jvm_that_outgrows_its_heap_is_one(told, library):
    [text] = told(jvm_in_a_pod(library, lambda t: GIB * (0.8 + 0.4 * t / HOUR)), 10 * HOUR)
    assert text.startswith("[warning] leak")


def test_pools_are_added_up_and_replicas_count_once(collector):
    target = {"job": "kafka", "instance": "k1:7071"}
    made = []
    for replica, ago in ("a", 0), ("b", 7):
        scrape = target | {"prometheus_replica": replica}
        made += series(scrape | {"area": "heap"}, HOUR, ago=ago, jvm_memory_max_bytes=1000 * MIB)
        for pool, size in ("G1 Old Gen", 900 * MIB), ("G1 Survivor Space", 20 * MIB):
            made += series(scrape | {"pool": pool}, HOUR, ago=ago + 0.02 * ("Old" in pool),
                           jvm_memory_pool_collection_used_bytes=size)
    [finding] = found_in(collector, made, "near_limit")
    assert finding["evidence"]["used_bytes"] == 920 * MIB
    assert collector.value(finding["chart"]["query"]) == 920 * MIB
    total = collector.api("quantity", subject="process", name="heap_limit", combine="sum")
    assert collector.value(total["query"]) == 1000 * MIB


def test_each_replica_has_the_room_of_its_own_pod(collector):
    made = []
    for number, (name, first) in enumerate([("bbbbb", 200), ("ccccc", 1720)]):
        def size(t, first=first):
            return (first + 40 * t / HOUR) * MIB

        made += series({"job": "api", "instance": f"10.0.0.{number}:80", **pod(name)}, 4 * HOUR,
                       process_resident_memory_bytes=size)
        made += series({"node": f"k{number}", **pod(name)}, 4 * HOUR, container_memory_rss=size,
                       container_spec_memory_limit_bytes=1900 * MIB)
    assert {row["labels"]["host"]: (row["severity"], row["evidence"]["headroom_bytes"] / MIB)
            for row in found_in(collector, made, "leak")} == {
                "10.0.0.0": ("info", 1540), "10.0.0.1": ("critical", 20)}


def runs(size, period, span, total, step=MINUTE, **place):
    """A program that starts once in each period. size() is given the age of the run."""
    def used(t):
        return size(t % period, t // period)

    def while_running(value):
        return lambda t: None if used(t) is None else value(t)

    return [*own({"host": "a"}, span, step, host_memory_total_bytes=total,
                 host_memory_available_bytes=lambda t: total - GIB - (used(t) or 0)),
            *own({"host": "a", "program": "app", **place}, span, step, program_anonymous_bytes=used,
                 program_processes=while_running(lambda t: 1),
                 program_newest_start_time_seconds=while_running(lambda t: t - t % period))]


def job(age, hours=1):
    return 100 * MIB + 1.5 * GIB * age / HOUR if age < hours * HOUR else None


def test_a_job_that_ends_with_room_to_spare_is_no_leak(told):
    made = runs(lambda age, run: job(age, 1.4 if run == 7 else 1), 3 * HOUR, 30 * HOUR, 32 * GIB)
    assert told(made, 30 * HOUR) == []


def test_a_job_that_does_not_end_is_told_in_time(told):
    """Its sixth run would fill the host after 4.6 hours."""
    made = runs(lambda age, run: job(age, 3 if run == 5 else 1), 3 * HOUR, 17 * HOUR, 8 * GIB)
    [text] = told(made, 17 * HOUR)
    assert text.startswith("[warning] leak")


@pytest.mark.parametrize("minute", range(0, 30, 5))
def test_a_job_that_is_killed_in_every_run_is_a_leak(told, minute):
    made = runs(lambda age, run: job(age), 3 * HOUR, 13 * HOUR - 5 * MINUTE, 32 * GIB)
    made += own({"host": "a"}, 13 * HOUR - 5 * MINUTE,
                host_oom_kills_total=lambda t: (t + 2 * HOUR) // (3 * HOUR))
    assert any("leaks in every run, killed" in text for text in told(made, 13 * HOUR, minute))


@pytest.mark.parametrize("own_kills", [0, 1])
def test_a_leak_is_not_credited_with_another_services_kills(collector, own_kills):
    """Its own cgroup goes with each run, so only those above it count its kills."""
    def others(t):
        return (t + 1500) // HOUR

    def all_kills(t):
        return others(t) + own_kills * (t // (12 * HOUR))

    span, host = 40 * HOUR, {"host": "a"}
    made = [*runs(lambda age, run: 300 * MIB + age * 50_000, 12 * HOUR, span, 16 * GIB, 120,
                  unit="app.service"),
            *own(host | {"cgroup": "/system.slice/other.service", "unit": "other.service"}, span,
                 120, cgroup_oom_kills_total=others),
            *own(host | {"cgroup": "/system.slice"}, span, 120, cgroup_oom_kills_total=all_kills),
            *own(host, span, 120, host_oom_kills_total=all_kills)]
    [finding] = found_in(collector, made, "leak")
    assert [run["killed"] for run in finding["evidence"]["runs"]] == [bool(own_kills)] * 3
    assert finding["evidence"].get("kills", 0) == 3 * own_kills


def postgres(host, version, each, span, ago=0):
    return own({"host": host, "program": "postgres", "version": version}, span, ago=ago,
               program_anonymous_bytes=20 * each * MIB, program_processes=20)


@pytest.mark.parametrize("old_ago, new_host, new_span, severities", [
    pytest.param(0, "large", 6, [], id="side by side"),
    pytest.param(0, "small", 6, [], id="side by side on one host"),
    pytest.param(0, "large", 3, ["info"], id="another host comes later"),
    pytest.param(2, "small", 6, ["warning"], id="watched from the middle of an upgrade"),
    pytest.param(2, "large", 3, ["warning"], id="the host is replaced")])
def test_a_regression_needs_an_upgrade(collector, old_ago, new_host, new_span, severities):
    made = [*postgres("small", "13.14", 6, (6 - old_ago) * HOUR, old_ago * HOUR),
            *postgres(new_host, "15.6", 40, new_span * HOUR)]
    found = found_in(collector, made, "version_regression")
    assert [row["severity"] for row in found] == severities


def test_a_users_threads_count_together_and_are_one_finding(collector):
    made = []
    for user, limit in ("full", 4096), ("sandboxed", 10):
        made += own({"host": "a", "user": user}, HOUR, user_threads=4000)
        for pid in range(10):
            made += own({"host": "a", "user": user, "program": f"app{pid % 2}", "pid": pid + 1},
                        HOUR, process_threads=400, process_thread_limit=limit)
    [finding] = found_in(collector, made, "near_limit")
    assert finding["labels"] == {"host": "a", "user": "full"}
    assert finding["summary"].startswith("User full on a uses 4k, 98% of its limit on threads")
    assert collector.value(finding["chart"]["query"]) == 4000


def test_kills_in_several_pods_of_a_workload_add_up(collector):
    made = []
    for name, minutes_ago in ("bbbbb", 15), ("ccccc", 5), ("ddddd", 10):
        made += series({"node": "k1", **pod(name)}, HOUR, container_memory_rss=100 * MIB,
                       container_oom_events_total=lambda t: t >= HOUR - minutes_ago * MINUTE)
    [finding] = found_in(collector, made, "oom_kill")
    evidence = finding["evidence"]
    assert "killed 3 processes" in finding["summary"] and len(evidence["pods"]) == 3
    assert evidence["last_kill_time"] - finding["since"] == pytest.approx(10 * MINUTE, abs=5)


def test_only_a_host_with_a_reporter_is_told_to_check_it(collector):
    made = [*series({"instance": "scraped:9100"}, HOUR, ago=HOUR, node_memory_MemTotal_bytes=GIB),
            *own({"host": "reported"}, HOUR, ago=HOUR, host_memory_total_bytes=GIB)]
    found = {row["labels"]["host"]: row for row in found_in(collector, made, "host_silent")}
    assert found["reported"]["command"] == "tidemark-reporter --check"
    assert not found["scraped"].get("command") and "node exporter" in found["scraped"]["advice"]
