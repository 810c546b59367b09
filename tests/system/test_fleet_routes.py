"""The routes about hosts, programs, versions and marks, on a fleet whose numbers are known."""

from urllib.parse import quote

import pytest

from harness import now_ms, wait_for
from harness.backfill import history
from harness.database import execute

KIB, MIB, GIB = 1024, 1024**2, 1024**3
MINUTE, HOUR, DAY = 60, 3600, 86400
NOW = UPGRADE = SPIKE = None
ODD_NAME = 'a/b "c" \\ 100%'


@pytest.fixture(scope="module", autouse=True)
def set_times():
    """Not on import: in a long run, the fleet would have gone silent before its tests began."""
    global NOW, UPGRADE, SPIKE
    NOW = now_ms() // 1000
    UPGRADE, SPIKE = NOW - 2 * HOUR, NOW - 30 * MINUTE


def series(name, value, start=None, end=None, stale=False, **labels):
    """A sample a minute. value is a number, or a function of the time."""
    start, end = start or NOW - 4 * HOUR, end or NOW
    pairs = ",".join(f'{label}="{escaped(text)}"' for label, text in labels.items())
    name = f"tidemark_{name}{{{pairs}}}"
    lines = [f"{name} {value(time) if callable(value) else value} {time * 1000}\n"
             for time in range(start, end + 1, MINUTE)]
    return "".join(lines) + (f"# STALE {name} {(end + MINUTE) * 1000}\n" if stale else "")


def escaped(text):
    return text.replace("\\", "\\\\").replace('"', '\\"')


def host(name, **times):
    return (series("host_memory_total_bytes", 8 * GIB, host=name, **times)
            + series("host_memory_available_bytes", 3 * GIB, host=name, **times)
            + series("reporter_interval_seconds", MINUTE, host=name, **times))


def program(name, size, processes=1, user="app", **more):
    labels = {"program": name, "user": user, **more}
    return (series("program_anonymous_bytes", size, **labels)
            + series("program_processes", processes, **labels))


def shadows(version, mappings, **more):
    labels = {"host": "db1", "program": "shadow", "user": "app", "version": version, **more}
    total = 100 * sum(mappings.values())
    return (series("program_anonymous_bytes", total, **labels)
            + series("program_private_bytes", total, **labels)
            + series("program_processes", 100, **labels)
            + "".join(series("mapping_private_bytes", size, mapping=mapping, **labels)
                      for mapping, size in mappings.items()))


@pytest.fixture(scope="module")
def fleet(module_world):
    collector = module_world.collector(detect_interval=0)
    collector.push("".join([
        host("db1"), host("db2"), host(ODD_NAME), host("off", end=NOW - 3 * HOUR),
        program("steady", GIB, 4, host="db1"),
        program("steady", 2 * GIB, 6, user="other", host="db2"),
        program("steady", GIB, host="off", end=NOW - 3 * HOUR),
        program("grower", lambda time: 500 * MIB + (time - NOW) // MINUTE * MIB, host="db1"),
        program("burst", 900 * MIB, host="db1", start=SPIKE, end=SPIKE, stale=True),
        program("quitter", 70 * MIB, host="db1", end=NOW - 20 * MINUTE, stale=True),
        shadows("9.0", {"[heap]": 1000 * KIB, "libold.so": 184 * KIB},
                end=UPGRADE - MINUTE, stale=True),
        shadows("10.0", {"[heap]": 1900 * KIB, "libnew.so": 64 * KIB}, start=UPGRADE),
    ]))
    return collector


def by(key, rows):
    return {row[key]: row for row in rows}


def test_hosts_come_by_name_with_their_memory_and_top_grower(fleet):
    hosts = by("host", fleet.api("hosts"))
    assert list(hosts) == [ODD_NAME, "db1", "db2", "off"]
    db1 = hosts["db1"]
    assert (db1["state"], db1["last_seen"], db1["duplicate"]) == ("up", NOW, False)
    assert (db1["memory_total_bytes"], db1["memory_available_bytes"]) == (8 * GIB, 3 * GIB)
    assert db1["top_grower"]["program"] == "grower"
    assert db1["top_grower"]["change_bytes"] == pytest.approx(60 * MIB, rel=0.1)
    assert "top_grower" not in hosts["db2"]
    assert [row["host"] for row in fleet.api("hosts", host=ODD_NAME)] == [ODD_NAME]


def test_a_silent_host_keeps_the_time_of_its_last_report(fleet):
    [off] = fleet.api("hosts", host="off")
    assert (off["state"], off["last_seen"]) == ("silent", NOW - 3 * HOUR)
    assert "memory_available_bytes" not in off


def test_a_shared_name_and_a_wrong_clock_show_but_a_restart_does_not(collector):
    def starts(name, value):
        return host(name) + series("reporter_start_time_seconds", value, host=name)

    collector.push(starts("twice", lambda time: 1000 + time // MINUTE % 2)
                   + starts("restarted", lambda time: 1000 if time < NOW else 2000)
                   + series("reporter_clock_offset_seconds", -90, host="restarted"))
    hosts = by("host", collector.api("hosts"))
    assert (hosts["twice"]["duplicate"], hosts["restarted"]["duplicate"]) == (True, False)
    assert hosts["restarted"]["clock_offset_seconds"] == -90


def test_a_retired_host_keeps_its_samples_and_returns_when_it_reports(collector):
    collector.push(host(ODD_NAME, end=NOW - HOUR) + host("stays"))
    collector.delete(f"/api/v1/hosts/{quote(ODD_NAME, safe='')}").expect(200)
    collector.restart()
    assert list(by("host", collector.api("hosts"))) == ["stays"]
    assert len(collector.export("tidemark_host_memory_total_bytes")) == 2

    soon = now_ms() // 1000 + 1
    collector.push(host(ODD_NAME, start=soon, end=soon))
    wait_for(lambda: len(collector.api("hosts")) == 2, "the host to return")


def test_a_purge_takes_one_hosts_samples(world):
    (world.folder / "admin").write_text("secret\n")
    collector = world.collector(admin_token_file=world.folder / "admin", token="secret")
    collector.push(host("goes") + host("stays"))
    collector.delete("/api/v1/hosts/goes", purge="true").expect(200)
    assert {row["metric"]["host"] for row in collector.export('{host!=""}')} == {"stays"}
    collector.delete("/api/v1/hosts/never").expect(404)


@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_purge_goes_by_the_host_that_a_series_is_about(world, is_sealed):
    (world.folder / "admin").write_text("secret\n")
    collector = world.collector(admin_token_file=world.folder / "admin", token="secret")
    series = {
        "localhost": ['node_memory_MemTotal_bytes{instance="localhost:9100"}'],
        "relay": ['node_memory_MemTotal_bytes{host="relay"}', 'own{host="relay",instance="w:80"}',
                  'process_open_fds{host="relay",instance="172.17.0.2:80"}',
                  'node_memory_MemTotal_bytes{host="relay",instance="relay:9100"}',
                  'tidemark_host_memory_total_bytes{host="relay",instance="db.2:9100"}'],
        "db.2": ['node_memory_MemTotal_bytes{host="relay",instance="db.2:9100"}',
                 'node_memory_numa_MemTotal{instance="db.2:9100",node="0"}'],
        "k1": ['node_memory_MemTotal_bytes{host="relay",instance="10.0.0.1:9100",node="k1"}',
               'container_cpu_seconds_total{instance="10.0.0.1:10250",node="k1"}'],
        "dbx2": ['node_memory_MemTotal_bytes{instance="dbx2:9100"}',
                 'node_load1{host="relay",instance="dbx2:9100"}',
                 'own{host="dbx2",instance="localhost:80"}']}
    collector.push("".join(f"{line} {number}\n" for number, lines in enumerate(series.values())
                           for line in lines))
    if is_sealed:
        collector.restart()
    for number, name in enumerate(series):
        rows = collector.export('{__name__=~"node.*|own|cont.*|proc.*|tidemark_host.*"}')
        left = [row["values"][0] for row in rows]
        assert sorted(left) == [n for n, lines in enumerate(series.values()) for _ in lines
                                if n >= number]
        collector.delete(f"/api/v1/hosts/{name}", purge="true").expect(200)
        if is_sealed:
            wait_for(lambda: not execute(collector.db, "SELECT * FROM purge"), "the rewrite")


def test_a_folded_series_does_not_bring_a_purged_host_back(world):
    (world.folder / "admin").write_text("secret\n")
    collector = world.collector(admin_token_file=world.folder / "admin", token="secret",
                                fold="sum without (slot) (slots)", fold_interval="1s")
    collector.push('slots{host="goes",slot="1"} 5\nslots{host="stays",slot="1"} 6\n')
    wait_for(lambda: len(collector.export("slots")) == 2, "both sums")
    collector.delete("/api/v1/hosts/goes", purge="true").expect(200)
    assert [row["metric"]["host"] for row in collector.restart().export("slots")] == ["stays"]


def test_a_kill_that_only_the_pod_counted_goes_to_its_fullest_container(collector):
    def cgroup(workload, container, used_mib, kills):
        labels = {"host": "k1", "cgroup": f"/{workload}/{container}", "namespace": "n",
                  "workload": workload, "pod": f"{workload}-0"}
        labels |= {"container": container} if container else {}
        return [history(f"cgroup_{name}", labels, value, 1800) for name, value in {
            "memory_unreclaimable_bytes": used_mib * MIB, "memory_limit_bytes": 100 * MIB,
            "oom_kills_total": lambda t: kills * (t > 900)}.items()]

    collector.write(cgroup("a", "", 99, 3) + cgroup("a", "app", 90, 0) + cgroup("a", "proxy", 9, 1)
                    + cgroup("b", "", 50, 1) + cgroup("b", "app", 50, 1))
    assert {(row["labels"]["workload"], row["labels"]["container"]): row["oom_kills"]
            for row in collector.api("workloads")} == {
        ("a", "app"): 2, ("a", "proxy"): 1, ("b", "app"): 1}


def test_programs_are_summed_over_the_live_fleet_largest_first(fleet):
    programs = by("program", fleet.api("programs"))
    assert list(programs) == ["steady", "grower", "shadow"]
    steady = programs["steady"]
    assert (steady["anonymous_bytes"], steady["processes"], steady["hosts"]) == (3 * GIB, 10, 2)
    assert (steady["users"], steady["change_bytes"]) == (["app", "other"], 0)
    assert "private_bytes" not in steady
    assert programs["shadow"]["versions"] == ["10.0"]


def test_programs_can_be_sorted_split_and_asked_of_the_past(fleet):
    [first] = fleet.api("programs", sort="growth", limit=1, window="30m", time=NOW)
    assert (first["program"], first["change_bytes"]) == ("grower", 30 * MIB)
    split = fleet.api("programs", program="steady", by="host", time=NOW - 3 * HOUR)
    assert [(row["host"], row["processes"]) for row in split] == [
        ("db2", 6), ("db1", 4), ("off", 1)]


@pytest.mark.parametrize("window", ["170m", "176m", "179m", "3h", "181m", "210m", "1d"])
def test_a_host_that_joins_or_leaves_is_no_change_in_its_programs(fleet, window):
    [steady] = fleet.api("programs", program="steady", window=window, time=NOW)
    assert steady["change_bytes"] == 0


def test_a_host_that_returns_counts_from_its_return_wherever_the_range_starts(collector):
    left, back = NOW - 10 * DAY, NOW - HOUR
    collector.push(program("cache", 9 * GIB, host="db1", start=left, end=left)
                   + program("cache", lambda time: GIB + (time - back), host="db1", start=back))
    for minutes in range(6, 66, 3):
        [row] = collector.api("changes", start=left + minutes * MINUTE, end=NOW)
        assert (row["start_bytes"], row["change_bytes"]) == (GIB, HOUR), minutes


def test_changes_rank_by_rise_and_keep_a_one_sample_peak(fleet):
    rows = fleet.api("changes", host="db1", start=NOW - HOUR, end=NOW)
    assert [(row["labels"]["program"], row["change_bytes"], row["peak_bytes"]) for row in rows] == [
        ("grower", 60 * MIB, 500 * MIB), ("steady", 0, GIB), ("burst", 0, 900 * MIB),
        ("shadow", 0, 196400 * KIB), ("quitter", -70 * MIB, 70 * MIB)]


def test_an_upgrade_is_one_change_and_its_versions_peaks_are_not_added(fleet):
    rows = fleet.api("changes", host="db1", start=UPGRADE - 10 * MINUTE, end=UPGRADE + 10 * MINUTE)
    assert rows[0]["labels"] == {"host": "db1", "program": "shadow"}
    assert (rows[0]["change_bytes"], rows[0]["peak_bytes"]) == (78000 * KIB, 196400 * KIB)


def test_versions_come_in_order_of_first_sighting(fleet):
    versions = fleet.api("versions", program="shadow")
    assert [(row["version"], row["first_seen"], row["running"], row["bytes_per_process"])
            for row in versions] == [
        ("9.0", NOW - 4 * HOUR, False, 1184 * KIB), ("10.0", UPGRADE, True, 1964 * KIB)]
    assert fleet.api("versions", program="unknown") == []


def test_a_version_that_is_gone_can_be_compared_mapping_by_mapping(fleet):
    result = fleet.api("compare", program="shadow", a="9.0", b="10.0")
    assert (result["measure"], result["a_bytes"], result["b_bytes"]) == (
        "private", 1184 * KIB, 1964 * KIB)
    assert result["total_change_bytes"] == 100 * 780 * KIB
    assert [(row["mapping"], row["a_bytes"], row["b_bytes"]) for row in result["mappings"]] == [
        ("[heap]", 1000 * KIB, 1900 * KIB), ("libold.so", 184 * KIB, 0), ("libnew.so", 0, 64 * KIB)]


def test_marks_apply_to_what_they_match_and_outlive_a_restart(collector):
    def texts(**params):
        return [mark["text"] for mark in collector.api("marks", **params)]

    marks = ("web", '{host=~"web.*"}', 10), ("all", "", 30), ("db", '{host="db1"}', 20)
    for text, match, age in marks:
        mark = {"text": text, "match": match, "time": NOW - age}
        assert collector.post("/api/v1/marks", json=mark).json()["status"] == "success"
    collector.restart()
    assert texts() == ["all", "db", "web"]
    assert texts(host="web7") == ["all", "web"]
    assert texts(start=NOW - 25, end=NOW - 15) == ["db"]

    path = f"/api/v1/marks/{collector.api('marks')[0]['id']}"
    collector.delete(path).expect(200)
    collector.delete(path).expect(404)
    assert texts() == ["db", "web"]


@pytest.mark.parametrize("route, params, status, cause", [
    ("hosts", {"window": "0s"}, 400, "window"),
    ("programs", {"sort": "name"}, 400, "sort"),
    ("programs", {"by": "host,pid"}, 400, "pid"),
    ("programs", {"time": "noon"}, 400, "time"),
    ("programs", {"limit": "-1"}, 400, "limit"),
    ("changes", {"start": 10, "end": 5}, 400, "before"),
    ("versions", {}, 400, "program"),
    ("compare", {"program": "shadow", "a": "9.0"}, 400, "b"),
    ("compare", {"program": "shadow", "a": "9.0", "b": "11"}, 404, '"11"'),
])
def test_a_bad_request_names_its_cause(fleet, route, params, status, cause):
    assert cause in fleet.get(f"/api/v1/{route}", **params).expect(status).json()["error"]


@pytest.mark.parametrize("route, params", [
    ("hosts", {"host": 'db1"} or {host="db2'}),
    ("programs", {"program": "stea.*"}),
    ("programs", {"time": 0}),
    ("changes", {"host": "db1", "start": 0, "end": 0}),
])
def test_what_matches_nothing_is_an_empty_list(fleet, route, params):
    assert fleet.api(route, **params) == []
