"""Figures on untidy fleets: unequal hosts, rollouts, spikes, and hosts that come and go."""

import random
from collections import defaultdict

import pytest

from harness import STALE, now_ms
from harness.backfill import own_figure

MIB, GIB = 1 << 20, 1 << 30
MINUTE, HOUR, DAY = 60, 3600, 86400


@pytest.fixture
def now():
    return now_ms() // 1000


@pytest.fixture
def fleet(world):
    return world.collector(detect_interval=0, min_interval=0)


def series(name, labels, value, start, end, step=MINUTE, ends=False):
    samples = [(time * 1000, float(value(time) if callable(value) else value))
               for time in range(start, end + 1, step)]
    return ({"__name__": f"tidemark_{name}", **labels},
            samples + ([((end + step) * 1000, STALE)] if ends else []))


def version(host, name, copies, mappings, extra=0, **times):
    labels = {"host": host, "program": "app", "user": "app", "version": name}
    total = copies * (sum(mappings.values()) + extra)
    return [series("program_private_bytes", labels, total, **times),
            series("program_anonymous_bytes", labels, total, **times),
            series("program_processes", labels, copies, **times),
            *(series("mapping_private_bytes", labels | {"mapping": mapping}, size, **times)
              for mapping, size in mappings.items())]


def upgraded(host, copies, old, new, at, now, **more):
    return [*version(host, "1", copies, old, start=now - 9 * HOUR, end=at - MINUTE, ends=True,
                     **more),
            *version(host, "2", copies, new, start=at, end=now, **more)]


def test_a_rollout_is_compared_only_where_both_versions_ran(fleet, now):
    fleet.write([
        *upgraded("small", 30, {"[heap]": 10 * MIB}, {"[heap]": 15 * MIB}, now - 5 * HOUR, now),
        *version("large", "1", 2, {"[heap]": 400 * MIB}, start=now - 9 * HOUR, end=now)])
    result = fleet.api("compare", program="app", a="1", b="2")
    assert (result["a_bytes"], result["b_bytes"]) == (10 * MIB, 15 * MIB)
    assert (result["shared_places"], result["total_change_bytes"]) == (1, 150 * MIB)


def test_mappings_add_up_to_the_headline_and_a_library_is_one_row(fleet, now):
    fleet.write([
        *upgraded("small", 30, {"[heap]": 10 * MIB, "libx.so.1.2": MIB, "libc-2.31.so": 4096},
                  {"[heap]": 10 * MIB, "libx.so.1.3": 3 * MIB, "libc.so.6": 4096},
                  now - 5 * HOUR, now, extra=8192),
        *upgraded("large", 2, {"[heap]": 400 * MIB}, {"[heap]": 384 * MIB}, now - 2 * HOUR, now)])
    result = fleet.api("compare", program="app", a="1", b="2")
    assert [(row["mapping"], row["b_bytes"] - row["a_bytes"]) for row in result["mappings"]] == [
        ("libx.so", 2 * MIB * 30 // 32), ("[heap]", -MIB), ("[not in these mappings]", 0),
        ("libc.so", 0)]
    for side in "a_bytes", "b_bytes":
        assert sum(row[side] for row in result["mappings"]) == result[side]
    assert "total_change_bytes" not in fleet.api("compare", program="app", a="2", b="1")


def test_an_upgrade_that_shrank_is_not_the_top_grower(fleet, now):
    fleet.write([
        *upgraded("db1", 1, {"[heap]": 2 * GIB}, {"[heap]": GIB}, now - 10 * MINUTE, now),
        series("program_anonymous_bytes", {"host": "db1", "program": "real"},
               lambda time: GIB + (time - now) * 1000, now - 2 * HOUR, now)])
    assert fleet.api("hosts")[0]["top_grower"]["program"] == "real"


@pytest.mark.parametrize("span", [HOUR, DAY, 14 * DAY])
def test_a_short_peak_that_two_users_share_is_found_whole(fleet, now, span):
    def spike(user, offset):
        return series("program_anonymous_bytes", {"host": "db1", "program": "job", "user": user},
                      lambda time: 250 * MIB if 0 <= time - now + 1234 < 20 else MIB,
                      now - HOUR + offset, now, step=10)

    fleet.write([spike("ann", 0), spike("bob", 3)])
    [row] = fleet.api("changes", host="db1", start=now - span, end=now)
    assert row["peak_bytes"] == 500 * MIB


def test_only_the_peaks_that_can_be_at_the_top_are_searched_for(world, fleet, now):
    def spike(number, user):
        at, size = now - 300 - 60 * number, (100 + number) * MIB
        labels = {"host": "a", "program": f"p{number}", "user": user}
        return series("program_anonymous_bytes", labels,
                      lambda time: size if 0 <= time - at < 10 else size * 0.99, now - HOUR, now,
                      step=10)

    def peaks(**parameters):
        before = own_figure(fleet, "http_replies_total")
        rows = front.api("top", sort="peak", window="1d", **parameters)
        return [row["peak_bytes"] for row in rows], own_figure(fleet, "http_replies_total") - before

    fleet.write([spike(number, user) for number in range(40) for user in ("ann", "bob")])
    front = world.collector(engine=fleet.url, detect_interval=0)
    (every, all_asked), (some, asked) = peaks(), peaks(offset=1, limit=2)
    assert some == every[1:3] == [276 * MIB, 274 * MIB]
    assert asked < all_asked / 2


def test_what_was_killed_in_the_range_has_the_largest_swing(fleet, now):
    host = {"host": "db1"}
    fleet.write([
        series("program_anonymous_bytes", host | {"program": "hog"}, 19 * GIB, now - HOUR,
               now - 30 * MINUTE, ends=True),
        series("program_anonymous_bytes", host | {"program": "calm"},
               lambda time: GIB + time - now, now - HOUR, now)])
    first, _ = fleet.api("changes", start=now - 30 * MINUTE + 5, end=now + DAY, sort="swing")
    assert (first["labels"], first["fall_bytes"]) == ({"program": "hog"}, 19 * GIB)
    assert [row["labels"]["program"] for row in fleet.api("top", time=now + DAY)] == ["calm"]
    assert fleet.api("top", sort="peak")[0]["peak_bytes"] == 19 * GIB


def test_a_forked_family_ranks_by_what_adds_up(fleet, now):
    def program(name, **sizes):
        return [series(f"program_{measure}_bytes", {"host": "db1", "program": name}, size,
                       now - MINUTE, now) for measure, size in sizes.items()]

    fleet.write([*program("forked", anonymous=1100 * MIB, proportional=100 * MIB),
                 *program("hidden", anonymous=200 * MIB)])
    assert [(row["program"], row["size_bytes"]) for row in fleet.api("programs")] == [
        ("hidden", 200 * MIB), ("forked", 100 * MIB)]


def test_the_list_of_hosts_follows_what_is_live_and_comes_in_pages(fleet, now):
    def host(name, end):
        return series("host_memory_total_bytes", {"host": name}, GIB, end - MINUTE, end)

    live = [f"live-{i}" for i in range(5)]
    fleet.write([*(host(name, now) for name in live), host("old", now - 3 * DAY),
                 *(host(f"gone-{i}", now - HOUR) for i in range(1001))])
    reply = fleet.get("/api/v1/hosts").json()
    assert [row["host"] for row in reply["data"]] == live
    assert "no longer report" in reply["warnings"][0]
    assert [row["host"] for row in fleet.api("hosts", start=0, after="live-2", limit=9)] == [
        "live-3", "live-4", "old"]
    assert [row["host"] for row in fleet.api("hosts", after="live-0", limit=2)] == live[1:3]
    assert fleet.api("hosts", host="old")[0]["state"] == "silent"


@pytest.mark.parametrize("live, gone, are_listed", [
    (2, 100, True), (2, 101, False), (15, 150, True), (15, 151, False), (0, 1000, True),
    (200, 1000, True), (200, 1001, False)])
def test_silent_hosts_are_listed_with_their_last_report_unless_they_crowd_out_the_live(
        fleet, now, live, gone, are_listed):
    dice = random.Random(gone)
    ends = {f"live-{i}": now for i in range(live)}
    silent = {f"gone-{i}": now - dice.randrange(6 * MINUTE, 23 * HOUR) for i in range(gone)}
    fleet.write([series("host_memory_total_bytes", {"host": name}, GIB, end - HOUR, end)
                 for name, end in (ends | silent).items()])
    reply = fleet.get("/api/v1/hosts").json()
    assert {row["host"]: row["last_seen"] for row in reply["data"]} == (
        ends | silent if are_listed else ends)
    assert ("warnings" not in reply) == are_listed


def untidy_fleet(seed, now):
    """Series, and for each (host, program, minute) the sum that they hold."""
    dice, found, sums = random.Random(seed), [], defaultdict(int)
    for host in range(6):
        first = dice.choice([0, 0, dice.randrange(100)])
        last = dice.choice([120, 120, dice.randrange(first + 1, 110)])
        for program, user in [("init", "root"), *((p, u) for p in "abc" for u in "xy")]:
            cuts = [first, last + 1] if program == "init" else sorted(
                dice.choice([first, last + 1, dice.randint(first, last)]) for _ in range(3))
            for number, (begin, end) in enumerate(zip(cuts, cuts[1:])):
                sizes = {minute: dice.randrange(1, 500) * MIB for minute in range(begin, end)}
                for minute, size in sizes.items():
                    sums[f"h{host}", program, minute] += size
                labels = {"host": f"h{host}", "program": program, "user": user,
                          "version": str(number)}
                if sizes:
                    found.append(series(
                        "program_anonymous_bytes", labels,
                        lambda time: sizes[(time - now) // MINUTE + 120],
                        now + (begin - 120) * MINUTE, now + (end - 121) * MINUTE, ends=end <= last))
    return found, sums


@pytest.mark.parametrize("seed", range(4))
def test_every_route_gives_the_same_figures_and_parts_sum_to_totals(fleet, now, seed):
    written, sums = untidy_fleet(seed, now)
    fleet.write(written)
    when = {"time": now, "window": "90m"}
    span = {"start": now - 90 * MINUTE, "end": now}
    changes = {row["labels"]["program"]: row for row in fleet.api("changes", **span)}
    top = {row["labels"]["program"]: row for row in fleet.api("top", sort="peak", **when)}
    by_host = defaultdict(int)
    for host in {key[0] for key in sums}:
        minutes = sorted(minute for name, program, minute in sums
                         if (name, program) == (host, "init"))
        for row in fleet.api("changes", host=host, **span):
            program = row["labels"]["program"]
            by_host[program] += row["change_bytes"]
            # A host that has left still counts for five minutes.
            first = min(max(minutes[0], 30), minutes[-1])
            assert (row["start_bytes"], row["end_bytes"]) == tuple(
                sums.get((host, program, minute), 0) for minute in (first, minutes[-1]))

    for row in fleet.api("programs", **when):
        program = row["program"]
        [alone] = fleet.api("programs", program=program, **when)
        assert alone == row
        assert (row["change_bytes"] == changes[program]["change_bytes"] == by_host[program]
                == top[program]["change_bytes"])
        assert top[program]["peak_bytes"] == changes[program]["peak_bytes"] >= row["size_bytes"]
        parts = fleet.api("programs", program=program, by="host,user,version", **when)
        assert sum(part["size_bytes"] for part in parts) == row["size_bytes"] == sum(
            size for (_, name, minute), size in sums.items() if (name, minute) == (program, 120))
        [curve] = fleet.api("quantity", subject="program", name="anonymous", end=now,
                            match=f'{{program="{program}"}}', combine="sum")["result"]
        assert float(curve["values"][0][1]) == row["size_bytes"] == top[program]["size_bytes"]


@pytest.mark.parametrize("params, cause", [
    ({"subject": "hoist", "name": "total"}, "hoist"),
    ({"subject": "host", "name": "totl"}, "totl"),
    ({"subject": "host", "name": "total", "by": "a) or (b"}, "by"),
    ({"subject": "host", "name": "total", "over": "max"}, "window"),
    ({"subject": "host", "name": "total", "start": 1, "step": 1}, "steps"),
])
def test_a_bad_question_names_its_cause(fleet, params, cause):
    assert cause in fleet.get("/api/v1/quantity", **params).expect(400).json()["error"]


def test_a_crowd_of_new_hosts_changes_from_the_first_report_of_each(fleet, now):
    def host(name, heartbeat, start):
        labels = {"host": name}
        return [series("host_memory_total_bytes", labels, GIB, heartbeat, now, step=10),
                series("program_anonymous_bytes", labels | {"program": "app"},
                       lambda time: GIB + time - start, start, now, step=10),
                series("program_anonymous_bytes", labels | {"program": "later"}, MIB, start + 10,
                       now, step=10)]

    began = now - 10 * MINUTE
    times = {f"h{i}": (began + i % 10, began + i % 10) for i in range(250)}
    times |= {"imported": (began, began - 1000), "late": (began + 300, began + 300),
              "slow": (began, began + 100)}
    for name, (heartbeat, start) in times.items():
        fleet.write(host(name, heartbeat, start))
    changes = {row["program"]: (row["change_bytes"], row["hosts"]) for row in fleet.api("programs")}
    assert changes == {"app": (sum((now - start) // 10 * 10 for _, start in times.values()), 253),
                       "later": (253 * MIB, 253)}
    for program, figures in changes.items():
        (alone,) = fleet.api("programs", program=program)
        assert (alone["change_bytes"], alone["hosts"]) == figures


def test_a_host_that_came_and_went_within_the_range_counts(fleet, now):
    fleet.write([series("program_anonymous_bytes", {"host": "brief", "program": "job"},
                        lambda time: GIB + time - now, now - 40 * MINUTE, now - 20 * MINUTE)])
    (row,) = fleet.api("changes")
    assert (row["change_bytes"], row["peak_bytes"]) == (20 * MINUTE, GIB - 20 * MINUTE)


def test_a_brief_list_is_the_full_one_with_less_in_each_row(fleet, now):
    cgroup = {"host": "db1", "cgroup": "/app.service", "unit": "app.service"}
    fleet.write([*upgraded("db1", 2, {"[heap]": MIB}, {"[heap]": GIB}, now - 10 * MINUTE, now),
                 series("cgroup_memory_working_set_bytes", cgroup, GIB, now - HOUR, now)])
    for route in "hosts", "programs", "workloads":
        (brief,), (full,) = fleet.api(route, brief="true"), fleet.api(route)
        assert len(brief) < len(full) and brief == {key: full[key] for key in brief}


@pytest.mark.parametrize("forks_from, forks_until", [(-HOUR, -50 * MINUTE), (-MINUTE, 0)])
def test_forks_at_either_end_of_the_range_are_no_change(fleet, now, forks_from, forks_until):
    def forks(time):
        return 9 * (forks_from <= time - now <= forks_until)

    labels = {"host": "db1", "program": "db"}
    values = {"forked_processes": forks, "anonymous_bytes": lambda time: (1 + forks(time)) * GIB,
              "proportional_bytes": GIB, "proportional_anonymous_bytes": GIB}
    fleet.write([series(f"program_{name}", labels, value, now - 2 * HOUR, now)
                 for name, value in values.items()])
    assert fleet.api("programs", time=now)[0]["change_bytes"] == 0


def test_a_band_stands_for_many_hosts_and_names_the_far_ones(fleet, now):
    def curves(**params):
        found = fleet.api("quantity", subject="program", name="anonymous", by="host", over="max",
                          band="true", start=now - MINUTE, end=now, step=MINUTE, **params)
        return [(*one["metric"].values(), {float(value) / MIB for _, value in one["values"]})
                for one in found["result"]]

    sizes = {f"h{i}": 100 + i for i in range(9)} | {"small": 10, "large": 900}
    fleet.write([series("program_anonymous_bytes", {"host": host, "program": "app"}, size * MIB,
                        now - HOUR, now) for host, size in sizes.items()])
    assert curves() == [("min", {10}), ("median", {104}), ("max", {900}),
                        ("large", {900}), ("small", {10})]
    assert curves(match='{host=~"h[12]|large"}') == [("h1", {101}), ("h2", {102}), ("large", {900})]


@pytest.mark.parametrize("old, overlap, peak", [({"version": "1"}, 0, 3), ({}, 0, 3), ({}, 20, 5)])
def test_a_step_adds_two_versions_only_if_they_ran_side_by_side(fleet, now, old, overlap, peak):
    labels, upgrade = {"host": "db1", "program": "app"}, now - 25 * MINUTE
    fleet.write([
        series("program_anonymous_bytes", labels | old, 2, now - HOUR, upgrade + overlap * MINUTE,
               ends=True),
        series("program_anonymous_bytes", labels | {"version": "2"}, 3, upgrade + MINUTE, now)])
    [curve] = fleet.api("quantity", subject="program", name="anonymous", over="max", combine="sum",
                        start=now - HOUR, end=now, step=10 * MINUTE)["result"]
    assert max(float(value) for _, value in curve["values"]) == peak


def test_a_host_that_reports_seldom_makes_no_dip_in_a_sum(fleet, now):
    fleet.write([series("program_anonymous_bytes", {"host": f"each-{step}s", "program": "app"}, 1,
                        now - HOUR, now, step=step) for step in (10, 60)])
    [curve] = fleet.api("quantity", subject="program", name="anonymous", over="max", by="program",
                        start=now - 5 * MINUTE, end=now, step=15)["result"]
    assert {value for _, value in curve["values"]} == {"2"}


def test_forks_in_between_mend_the_peak_and_leave_the_change_in_any_order(fleet, now):
    def forks(time):
        return 9 * (-40 * MINUTE <= time - now <= -20 * MINUTE)

    values = {"forked_processes": forks, "proportional_anonymous_bytes": 100,
              "anonymous_bytes": lambda time: 100 * (1 + forks(time)) - 5 * (time == now)}
    fleet.write([series(f"program_{name}", {"host": "db1", "program": "db"}, value, now - 2 * HOUR,
                        now) for name, value in values.items()])
    (by_size,) = fleet.api("programs", time=now)
    (by_peak,) = fleet.api("programs", time=now, sort="peak")
    assert by_size["change_bytes"] == by_peak["change_bytes"] == -5
    assert by_peak["peak_bytes"] == 100


@pytest.mark.parametrize("forks_from, forks_until", [(-40 * MINUTE, -30 * MINUTE), (-2 * HOUR, 0),
                                                     (-2 * HOUR, -30 * MINUTE), (-30 * MINUTE, 0)])
def test_what_only_forked_neither_rose_nor_fell(fleet, now, forks_from, forks_until):
    def forks(time):
        return int(forks_from <= time - now <= forks_until)

    redis = {"forked_processes": forks, "anonymous_bytes": lambda time: (1 + forks(time)) * 8 * GIB,
             "proportional_anonymous_bytes": 8 * GIB, "largest_anonymous_bytes": 8 * GIB}
    hog = {"anonymous_bytes": lambda time: GIB * (time == now - 10 * MINUTE)}
    fleet.write([series(f"program_{name}", {"host": "db1", "program": program}, value,
                        now - 2 * HOUR, now)
                 for program, values in [("redis", redis), ("hog", hog)]
                 for name, value in values.items()])
    assert [(row["labels"]["program"], row["rise_bytes"], row["fall_bytes"], row["peak_bytes"])
            for row in fleet.api("changes", host="db1", sort="swing", end=now)] == [
        ("hog", GIB, GIB, GIB), ("redis", 0, 0, 8 * GIB)]


def test_kills_are_the_rises_of_a_counter_through_its_restarts(fleet, now):
    start = now - 10 * MINUTE
    counts = {"calm": [7, 7, 0, 0, 0, 0], "loop": [0, 1, 0, 1, 0, 2]}
    fleet.write([series(f"cgroup_{name}", {"host": "a", "cgroup": f"/{unit}", "unit": unit},
                        lambda time: values[(time - start) // MINUTE], start, start + 5 * MINUTE)
                 for unit, values in counts.items()
                 for name in ("oom_kills_total", "memory_unreclaimable_bytes")])
    (loop,) = fleet.api("kills", host="a")
    assert (loop["labels"]["unit"], loop["oom_kills"]) == ("loop", 4)
    assert [(event["time"] - start, event["oom_kills"]) for event in loop["events"]] == [
        (MINUTE, 1), (3 * MINUTE, 1), (5 * MINUTE, 2)]
    assert fleet.api("kills", cgroup="/calm") == []
    assert fleet.api("kills", time=start + 4 * MINUTE, window="150s")[0]["oom_kills"] == 1


def test_workloads_rank_by_their_fullest_copy_and_then_by_size(fleet, now):
    places = [("container", "large", 500, 1000), ("container", "tiny", 63, 64),
              ("unit", "half", 60, 100), ("container", "free", 10, 0), ("unit", "huge", 900, 0),
              ("container", "vast", 800, 0)]
    fleet.write([series(f"cgroup_memory_{name}_bytes", {"host": "a", "cgroup": who, sort: who},
                        size * MIB, now - HOUR, now)
                 for sort, who, used, limit in places
                 for name, size in [("unreclaimable", used), ("max", limit)] if size])

    def names(**params):
        return [name for row in fleet.api("workloads", sort="fullest", **params)
                for name in row["labels"].values()]

    assert names() == ["tiny", "half", "large", "huge", "vast", "free"]
    assert names(limit=1) == ["tiny"]


def test_a_program_without_versions_has_been_seen(fleet, now):
    fleet.write([
        series("program_anonymous_bytes", {"host": "a", "program": "job"}, GIB, now - 3 * HOUR,
               now - 2 * HOUR, ends=True),
        series("program_processes", {"host": "a", "program": "sshd"}, 1, now - HOUR, now)])
    assert fleet.api("last_seen", program="job") == {"running": False, "last_seen": now - 2 * HOUR}
    assert fleet.api("last_seen", program="sshd") == {"running": True, "last_seen": now}
    assert fleet.api("last_seen", program="nonesuch") == {"running": False}
