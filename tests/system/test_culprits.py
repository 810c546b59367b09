"""Whom a finding blames, since when, and what it advises. One collector judges all the scenes."""

import pytest

from harness import STALE, now_ms, wait_for
from harness.backfill import DAY, HOUR, MIB, after_passes, backfill, history

KILL = HOUR - 300
API = "/system.slice/api.service"


def step(before, after):
    return lambda t: before if t <= KILL else after


def kill(host, *, limit_hit, removed=False, events=True, available=4096 * MIB):
    """api dies in its cgroup at the moment when a larger job ends in another."""
    def series(name, value, **labels):
        return history(name, {"host": host} | labels, value, HOUR)

    def ended(name, value, **labels):
        return series(name, lambda t: value if t <= KILL else None, **labels)

    def marked_stale(series):
        return series[0], [*series[1], (series[1][-1][0] + 60_000, STALE)]

    scene = [series("host_oom_kills_total", step(0, 1)),
             series("host_memory_total_bytes", 8192 * MIB),
             series("host_memory_available_bytes", step(available, 4096 * MIB)),
             series("cgroup_memory_working_set_bytes", 900 * MIB, cgroup="/system.slice")]
    for name, cgroup, size in ("api", API, 200), ("backup", "/backup.slice", 350):
        scene += [series("program_anonymous_bytes", step(size * MIB, MIB), program=name),
                  series("process_info", 1, program=name, pid=size, cgroup=cgroup, runtime="jvm")]
    own = {"memory_limit_bytes": 256 * MIB, "memory_working_set_bytes": 200 * MIB}
    scene += [marked_stale(ended(f"cgroup_{name}", value, cgroup=API)) if removed
              else series(f"cgroup_{name}", value, cgroup=API) for name, value in own.items()]
    for cgroup in ["/system.slice"] + [API] * (not removed):
        scene.append(series("cgroup_oom_kills_total", step(0, 1), cgroup=cgroup))
        if events:
            scene.append(series("cgroup_oom_events_total", step(0, limit_hit), cgroup=cgroup))
    return scene


def forks(host, **rising):
    labels = {"host": host, "program": host}
    flat = {"processes": 5, "forked_processes": 4, "anonymous_bytes": 500 * MIB,
            "resident_bytes": 500 * MIB, "largest_anonymous_bytes": 100 * MIB}
    return [history("process_info", labels | {"pid": 1, "runtime": "python"}, 1, 600, 10),
            *(history(f"program_{name}_bytes", labels,
                      lambda t, rate=rate: (500 if name == "resident" else 120) * MIB + rate * t,
                      600, 10) for name, rate in rising.items()),
            *(history(f"program_{name}", labels, value, 600, 10) for name, value in flat.items()
              if name.removesuffix("_bytes") not in rising)]


def spinners(host, count, longest):
    """The last of them has spun for `longest` seconds, after a day of honest work."""
    scene = []
    for pid in range(1, count + 1):
        span, stuck = (DAY + longest, longest) if pid == count else (2 * HOUR, 2 * HOUR)
        scene += [history(f"process_{name}", {"host": host, "program": "bot", "pid": pid}, value,
                          span, 300)
                  for name, value in {
                      "address_limit_bytes": 900 * MIB, "virtual_bytes": 890 * MIB,
                      "cpu_seconds_total": lambda t: t,
                      "page_faults_total": lambda t: 50 * min(t, span - stuck)}.items()]
    return scene


def machine(host, started, kills, ago=0, span=HOUR, **labels):
    def series(name, value, **more):
        return history(name, {"host": host} | labels | more, value, span, 20, ago)

    return [series("reporter_start_time_seconds", started),
            series("reporter_run_info", 1, boot=f"b{started}", run=f"r{started}"),
            series("host_oom_kills_total", kills)]


@pytest.fixture(scope="module")
def collector(module_world):
    collector = module_world.collector(detect_interval="100ms")
    backfill(collector, [
        *kill("own-limit", limit_hit=True), *kill("host-wide", limit_hit=False),
        *kill("removed", limit_hit=True, removed=True),
        *kill("v1-host-wide", limit_hit=False, events=False, available=50 * MIB),
        *forks("unshares", proportional=3e5, proportional_anonymous=3e5),
        *forks("warms", proportional=3e5, proportional_anonymous=0),
        *forks("warms-on-an-old-kernel", proportional=3e5, resident=6e5),
        *spinners("grid", 34, 11 * HOUR),
        *machine("twins", 1000, 0), *machine("twins", 2000, 3, ago=7),
        *machine("restarted", 1000, 0, ago=320), *machine("restarted", 2000, 0, span=300),
        *machine("two-sites", 1000, 0, site="a"), *machine("two-sites", 2000, 3, ago=7, site="b"),
        *machine("behind", 1000, 0, span=6 * HOUR), *machine("behind", 2000, 3, ago=2 * HOUR + 7),
        *[history("reporter_run_info", {"host": "twice", "boot": "b", "run": run}, 1, 600, 10)
          for run in "ab"]])
    after_passes(collector)
    return collector


def found_on(collector, host):
    return collector.api("findings", match=f'{{host="{host}",kind!="host_silent"}}')


@pytest.mark.parametrize("host, ran_out", [
    ("own-limit", "cgroup"), ("removed", "cgroup"), ("host-wide", "host"),
    ("v1-host-wide", "host")])
def test_a_kill_names_the_victim_in_its_cgroup_and_what_ran_out(collector, host, ran_out):
    finding, = found_on(collector, host)
    evidence = finding["evidence"]
    assert (finding["labels"]["cgroup"], evidence["likely_victim"]) == (API, "api")
    assert (evidence["ran_out"], evidence["limit_bytes"]) == (ran_out, 256 * MIB)
    for words in "raise the cgroup's limit", "-Xmx":
        assert (words in finding["advice"]) == (ran_out == "cgroup")


def test_warming_shared_buffers_is_not_copy_on_write(collector):
    finding, = found_on(collector, "unshares")
    assert finding["kind"] == "cow_growth" and "gc.freeze()" in finding["advice"]
    assert found_on(collector, "warms") == found_on(collector, "warms-on-an-old-kernel") == []


def test_spinning_dates_from_the_first_to_stick_and_its_command_ends_them_all(collector):
    finding, = found_on(collector, "grid")
    assert finding["opened_at"] - finding["since"] == pytest.approx(11 * HOUR, abs=300)
    assert sorted(map(int, finding["command"].split()[1:])) == list(range(1, 35))


def test_mixed_series_raise_only_duplicate_host(collector):
    for host, words in ("twins", "Two machines"), ("twice", "Two reporters on one machine"):
        finding, = found_on(collector, host)
        assert finding["kind"] == "duplicate_host" and words in finding["summary"]
    assert found_on(collector, "restarted") == found_on(collector, "two-sites") == []


def test_a_twin_whose_clock_is_hours_behind_shows_once_it_reports_again(collector):
    assert found_on(collector, "behind") == []
    collector.write(machine("behind", 2000, 3, ago=2 * HOUR - 100, span=60))
    finding, = wait_for(lambda: found_on(collector, "behind"), "the twin")
    assert finding["kind"] == "duplicate_host"
    assert finding["evidence"]["last_mixed_time"] < now_ms() / 1000 - HOUR


def test_two_real_reporters_under_one_name_are_found_until_one_stops(world):
    collector = world.collector(detect_interval="100ms", detect_after="1s")
    reporters = [world.reporter(collector, spool=world.folder / name) for name in "ab"]
    wait_for(lambda: collector.api("findings", match="duplicate_host"), "the finding")
    reporters[0].stop()
    wait_for(lambda: not collector.api("findings", match="duplicate_host"), "its end")
