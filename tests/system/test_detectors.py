"""Each detector on remote-written history, with the default --detect-after: data in, kinds out.

Every case has a host, and any program, named after it, and one collector judges them all.
"""

import math
import random

import pytest

from harness import wait_for
from harness.backfill import DAY, HOUR, MIB, MINUTE, after_passes, backfill, history, own_figure

CASES = {}
LIMIT = 900 * MIB


def case(*kinds):
    def register(function):
        CASES[function.__name__] = (function, set(kinds))
        return function
    return register


def who(name, **more):
    return {"host": name, "user": "app", "program": name, "version": "1"} | more


def process(name, value, span, step=MINUTE, **options):
    return [history("process_anonymous_bytes", who(name, pid=7), value, span, step, **options)]


def program(name, total, count, span, step=MINUTE):
    return [history("program_anonymous_bytes", who(name), total, span, step),
            history("program_processes", who(name), count, span, step)]


def limited(labels, virtual, cores, faults_a_second):
    return [history(f"process_{metric}", labels, value, HOUR) for metric, value in {
        "address_limit_bytes": LIMIT, "virtual_bytes": virtual,
        "cpu_seconds_total": lambda t: cores * t,
        "page_faults_total": lambda t: 5000 + faults_a_second * t}.items()]


def copies(labels, count, starts=None, span=12 * HOUR):
    return [history("program_processes", labels, count, span),
            history("program_starts_total", labels, starts or count, span)]


def release(labels, kib, mappings, span, ago=0):
    size = kib if callable(kib) else lambda t: kib
    return [history("program_processes", labels, 1000, span, ago=ago),
            history("program_private_bytes", labels, lambda t: size(t) * 1024e3, span, ago=ago),
            *(history("mapping_private_bytes", labels | {"mapping": name}, k * 1024, span, ago=ago)
              for name, k in mappings.items())]


def updates(name, kind, count, span=6 * HOUR):
    return history("updates_total", {"host": name, "daemon": name, "type": kind}, count, span)


def heartbeat(name, ago):
    return [history("host_memory_total_bytes", {"host": name}, 8192 * MIB, 600, 10, ago),
            history("reporter_interval_seconds", {"host": name}, 10, 600, 10, ago)]


@case("leak")
def leak_of_minutes(name):
    return process(name, lambda t: 4.3e6 + 59e3 * t, 40 * MINUTE, 10)


@case("leak")
def leak_of_weeks_under_a_daily_cycle(name):
    return process(name, lambda t: 500 * MIB + 300 * t + 50 * MIB * math.sin(t * math.tau / DAY),
                   21 * DAY, 5 * MINUTE)


@case("leak")
def leak_after_a_quiet_week(name):
    return process(name, lambda t: 200 * MIB + 20e3 * max(t - 7 * DAY, 0), 7 * DAY + 3 * HOUR)


@case("leak")
def leak_under_a_sawtooth(name):
    return process(name, lambda t: 300 * MIB + 5e3 * t + t % 700 * 3e5, 12 * HOUR)


@case("leak")
def leak_in_a_pool(name):
    return program(name, lambda t: 4 * (100 * MIB + 1e3 * t), 4, DAY)


@case("leak")
def leak_toward_a_cgroup_limit(name):
    def size(t):
        return 100 * MIB + 1e5 * t

    cgroup = {"host": name, "cgroup": "/app.service"}
    return [*process(name, size, HOUR),
            history("process_info", who(name, pid=7, cgroup="/app.service"), 1, HOUR),
            history("host_memory_available_bytes", {"host": name}, 8192 * MIB, HOUR),
            history("cgroup_memory_working_set_bytes", cgroup, size, HOUR),
            history("cgroup_memory_limit_bytes", cgroup, size(HOUR + 2000), HOUR)]


@case()
def leak_that_ended_yesterday(name):
    return process(name, lambda t: 100 * MIB + 59e3 * t, DAY, ago=DAY)


@case()
def leak_too_young_to_judge(name):
    return process(name, lambda t: 100 * MIB + 59e3 * t, 15 * MINUTE, 10)


@case()
def morning_of_a_daily_cycle(name):
    return process(name, lambda t: 500 * MIB - 200 * MIB * math.cos(t * math.tau / DAY),
                   5 * DAY + 7 * HOUR, 5 * MINUTE)


@case()
def cache_that_filled(name):
    return process(name, lambda t: 50 * MIB + 2e4 * min(t, 4 * HOUR), 12 * HOUR)


@case()
def values_that_are_no_numbers(name):
    rng = random.Random(1)
    return process(name, lambda t: rng.choice([math.nan, math.inf, -1, 0, 1e300]), DAY)


@case()
def pool_that_gains_workers(name):
    def workers(t):
        return t // (2 * HOUR)

    return program(name, lambda t: 5 * MIB + 100 * MIB * workers(t), lambda t: 1 + workers(t),
                   9 * HOUR)


@case("spinning_at_limit")
def spinner(name):
    return limited(who(name, pid=7), 899 * MIB, 1, 0)


@case("spinning_at_limit")
def spinners_that_share_a_core(name):
    return [series for pid in range(10) for series in limited(who(name, pid=pid), LIMIT, 0.1, 0)]


@case()
def compute_loop_far_from_its_limit(name):
    return limited(who(name, pid=7), 100 * MIB, 1, 0)


@case()
def busy_worker_near_its_limit(name):
    return limited(who(name, pid=7), 880 * MIB, 1, 2000)


@case("near_limit")
def process_closing_on_its_limit(name):
    return limited(who(name, pid=7), lambda t: 700 * MIB + 3e4 * t, 0.2, 10)


@case("near_limit")
def host_with_little_left(name):
    return [*heartbeat(name, -MINUTE * 5),
            history("host_memory_available_bytes", {"host": name}, 100 * MIB, HOUR)]


@case()
def cgroup_full_of_page_cache(name):
    labels = {"host": name, "cgroup": "/db.service"}
    return [history(f"cgroup_memory_{metric}_bytes", labels, share * LIMIT, HOUR)
            for metric, share in {"limit": 1, "usage": 1, "working_set": 0.4}.items()]


@case("pile_up")
def hourly_job_that_never_ends(name):
    return copies(who(name), lambda t: 1 + t // HOUR)


@case("pile_up")
def pile_that_no_host_shows_alone(name):
    return [series for host in range(20) for series in copies(
        who(name, host=f"{name}{host}"), lambda t, host=host: (t + host * 700) // (4 * HOUR))]


@case()
def pool_with_turnover(name):
    return copies(who(name), lambda t: 200 + t // HOUR, lambda t: t)


@case()
def freshly_started_pool(name):
    return copies(who(name), lambda t: min(max(t - 12 * HOUR + 300, 0) * 10, 2000))


@case()
def rollout_host_by_host(name):
    return [series for host in range(20) for series in copies(
        who(name, host=f"{name}{host}"), lambda t, host=host: 8 if t > host * 2100 else None)]


@case("version_regression")
def larger_version_on_other_hosts(name):
    return [*release(who(name, version="7.4", host="old"), 1184, {"[anon]": 448}, DAY),
            *release(who(name, version="7.5"), 1964, {"[anon]": 956, "libgsoap.so": 8}, 2 * HOUR)]


@case("version_regression")
def larger_version_a_week_later(name):
    return [*release(who(name, version="b"), 1184, {}, DAY, ago=7 * DAY),
            *release(who(name, version="a"), 1964, {}, 2 * HOUR)]


@case()
def smaller_version(name):
    return [*release(who(name, version="1"), 1964, {}, DAY),
            *release(who(name, version="2"), 1184, {}, 2 * HOUR)]


@case()
def young_version_warming_up(name):
    return [*release(who(name, version="1"), 1184, {}, DAY),
            *release(who(name, version="2"), lambda t: 1500 + t, {}, 35 * MINUTE)]


@case("cow_growth")
def forks_that_unshare(name):
    return [*program(name, 5 * 256 * MIB, 5, HOUR, 10),
            history("program_proportional_bytes", who(name),
                    lambda t: 256 * MIB + MIB * max(t - HOUR + 200, 0), HOUR, 10)]


@case()
def forks_that_only_read(name):
    def count(t):
        return 1 + max(t - HOUR + 200, 0) // 40

    return [*program(name, lambda t: count(t) * 256 * MIB, count, HOUR, 10),
            history("program_proportional_bytes", who(name), lambda t: (256 + count(t)) * MIB,
                    HOUR, 10)]


@case("idle_hog")
def idle_erlang_pid(name):
    node = {"host": name, "node": "app@db1"}
    hog = node | {"process": "<0.86.0>"}
    return [history("erlang_memory_bytes", node | {"kind": "total"}, 1100e6, DAY),
            history("erlang_process_memory_bytes", hog, 900e6, DAY),
            history("erlang_process_reductions_total", hog, lambda t: 99 * min(t, 4 * HOUR), DAY)]


@case("update_storm")
def storm_of_slots(name):
    return [updates(name, "Slot", lambda t: 5 * t + 130 * max(t - 5.5 * HOUR, 0)),
            updates(name, "Schedd", lambda t: 15 * t)]


@case()
def high_steady_rate_and_a_restart(name):
    return [updates(name, "Slot", lambda t: 5000 * (t % (6 * HOUR - 400)))]


@case()
def rush_of_every_day(name):
    def count(t):
        return 10 * t + 200 * (t // DAY * 6 * HOUR + min(t % DAY, 6 * HOUR))

    return [updates(name, "Slot", count, 3 * DAY + HOUR)]


def source(name, backlog):
    def surge(t):
        return 5000 * max(t - 2.5 * HOUR, 0)

    labels = {"source": name, "collector": "edge"}
    counts = {"received": lambda t: 50 * t + surge(t), "backlog": lambda t: backlog * surge(t)}
    return [history(f"collector_source_{account}_total", labels, count, 3 * HOUR)
            for account, count in counts.items()]


@case("update_storm")
def source_that_floods(name):
    return source(name, backlog=False)


@case()
def source_that_replays_its_spool(name):
    return source(name, backlog=True)


@case("oom_kill")
def kill_in_a_cgroup(name):
    def kills(t):
        return 3 + (t > HOUR - 300)

    return [history("host_oom_kills_total", {"host": name}, kills, HOUR),
            history("cgroup_oom_kills_total", {"host": name, "cgroup": "/a"}, kills, HOUR),
            history("cgroup_oom_kills_total", {"host": name, "cgroup": "/a/b"}, kills, HOUR),
            *program(name, lambda t: 700 * MIB if kills(t) == 3 else MIB, 1, HOUR)]


@case("oom_kill")
def kill_counted_before_the_loss_shows(name):
    return [*program(name, lambda t: MIB if t > HOUR - 240 else 700 * MIB, 1, HOUR),
            history("host_oom_kills_total", {"host": name}, lambda t: t > HOUR - 300, HOUR)]


@case()
def kill_long_ago_and_a_reboot(name):
    return [history("host_oom_kills_total", {"host": name},
                    lambda t: int(HOUR < t < DAY - 300), DAY)]


@case("host_silent")
def host_that_stopped(name):
    return heartbeat(name, 10 * MINUTE)


@case()
def host_in_an_old_import(name):
    return heartbeat(name, 20 * DAY)


def name_of(finding):
    labels = finding["labels"]
    return labels.get("program") or labels.get("source") or labels["host"]


def everything():
    return [series for name, (make, _) in CASES.items() for series in make(name)]


@pytest.fixture(scope="module")
def collector(module_world):
    collector = module_world.collector(detect_interval="200ms")
    backfill(collector, everything())
    after_passes(collector)
    assert own_figure(collector, "detect_failures_total") == 0, collector.log()
    return collector


@pytest.fixture(scope="module")
def found(collector):
    findings = collector.api("findings")
    return {name: [finding for finding in findings if name_of(finding) == name] for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_case_has_just_its_findings(found, name):
    assert sorted(finding["kind"] for finding in found[name]) == sorted(CASES[name][1]), found[name]


@pytest.mark.parametrize("name, expected", {
    "leak_of_minutes": {"bytes_per_second": 59e3},
    "leak_of_weeks_under_a_daily_cycle": {"bytes_per_second": 300},
    "leak_in_a_pool": {"bytes_per_second": 4e3},
    "leak_toward_a_cgroup_limit": {"seconds_to_limit": 2000, "limit": "cgroup"},
    "hourly_job_that_never_ends": {"processes": 13, "ended": 0},
    "larger_version_on_other_hosts": {
        "old_bytes": 1184 * 1024, "new_bytes": 1964 * 1024, "total_change_bytes": 780 * 1024e3},
    "forks_that_unshare": {"bytes_per_second": MIB, "processes": 5},
    "idle_erlang_pid": {"node_share": 9 / 11},
    "storm_of_slots": {"updates_per_second": 150, "usual_per_second": 20},
    "kill_in_a_cgroup": {"kills": 1, "likely_victim": "kill_in_a_cgroup"},
    "kill_counted_before_the_loss_shows": {"likely_victim": "kill_counted_before_the_loss_shows"},
}.items())
def test_evidence_has_the_numbers(found, name, expected):
    evidence = found[name][0]["evidence"]
    assert {key: evidence[key] for key in expected} == pytest.approx(expected, rel=0.05)


def test_young_growth_is_only_info_unless_a_limit_is_near(found):
    assert found["leak_of_minutes"][0]["severity"] == "info"
    assert found["leak_toward_a_cgroup_limit"][0]["severity"] == "critical"
    assert found["leak_in_a_pool"][0]["severity"] == "warning"


def test_an_idle_hog_is_traced_back_to_its_last_work(found):
    hog, = found["idle_erlang_pid"]
    assert hog["updated_at"] - hog["since"] == pytest.approx(20 * HOUR, rel=0.05)
    assert hog["command"] == 'erlang:garbage_collect(list_to_pid("<0.86.0>")).'


def test_a_finding_about_the_fleet_lists_the_hosts_that_run_it(collector, found):
    pile, = found["pile_that_no_host_shows_alone"]
    shown = collector.api(f"findings/{pile['id']}")
    assert shown["host_count"] == 20
    for host, is_listed in (shown["hosts"][0], True), ("spinner", False):
        assert (pile["id"] in [f["id"] for f in collector.api("findings", host=host)]) == is_listed


def test_every_chart_has_a_curve(collector):
    for finding in collector.api("findings"):
        chart, end = finding["chart"], finding["updated_at"]
        # These two chart memory that their cases leave out.
        if finding["kind"] not in ("host_silent", "oom_kill"):
            assert collector.query_range(
                chart["query"], chart["start"], end, (end - chart["start"]) / 100), finding


def identities(findings):
    return {(finding["id"], finding["kind"]) for finding in findings}


def test_victoria_metrics_as_the_engine_gives_the_same_findings_and_hosts(world, collector):
    engine = world.victoria_metrics("-retentionPeriod=3")
    engine.write(everything())
    engine.get("/internal/force_flush").expect(200)
    viewer = world.collector(engine=engine.url, detect_interval="500ms")
    expected = identities(collector.api("findings"))
    wait_for(lambda: identities(viewer.api("findings")) == expected, "the same findings")
    assert [host["host"] for host in viewer.api("hosts")] == [
        host["host"] for host in collector.api("hosts")]


def test_an_engine_gives_the_same_findings_and_its_outage_resolves_none(world, collector):
    engine = world.collector(detect_interval=0)
    engine.write(everything())
    viewer = world.collector(engine=engine.url, detect_interval="50ms")
    expected = identities(collector.api("findings"))
    assert identities(after_passes(viewer)) == expected

    engine.kill()
    wait_for(lambda: own_figure(viewer, "detect_failures_total") > 15, "passes that fail")
    assert identities(viewer.api("findings")) == expected
    assert viewer.log().count("detection failed") == 1
