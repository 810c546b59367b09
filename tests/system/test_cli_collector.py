"""The commands that talk to a collector."""

import json

import pytest

from harness import free_port, now_ms, run, shared, wait_for

MIB = 2**20


def tidemark(collector, *arguments, status=0, **options):
    result = run("tidemark", *arguments, "--collector", collector.url, **options)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def as_json(collector, *arguments, **options):
    return json.loads(tidemark(collector, *arguments, "--json", **options))


def rows(text):
    return [line.split() for line in text.splitlines()]


def push_program(collector, host, program, mebibytes_at, minutes=600):
    labels = f'{{host="{host}",user="www",program="{program}"}}'
    start = now_ms() - minutes * 60_000
    collector.push("".join(
        f"tidemark_program_{name}{labels} {value} {start + minute * 60_000}\n"
        for minute in range(minutes + 1)
        for name, value in [("anonymous_bytes", mebibytes_at(minute) * MIB), ("processes", 1)]))


@pytest.fixture(scope="module")
def fleet(module_world):
    collector = module_world.collector(detect_interval="200ms")
    push_program(collector, "db1", "g++ (old)", lambda minute: 4096)
    for host in ("web1", "web2"):
        push_program(collector, host, "leaky", lambda minute: 100 + minute)
    return collector


def test_query_prints_a_column_a_label_and_human_units(fleet):
    expression = 'sum by (host) (tidemark_program_anonymous_bytes{host="db1"})'
    assert tidemark(fleet, "query", expression) == "host  value\ndb1   4 GiB\n"
    assert rows(tidemark(fleet, "query", "--raw", expression))[1] == ["db1", "4294967296"]
    assert rows(tidemark(fleet, "query", "count(tidemark_program_anonymous_bytes)"))[1] == ["3"]
    assert tidemark(fleet, "query", "1+1") == "2\n"
    assert tidemark(fleet, "query", "nothing") == "No series match.\n"
    assert as_json(fleet, "query", expression)["result"][0]["value"][1] == "4294967296"


def test_query_draws_history(fleet):
    text = tidemark(fleet, "query", "--since", "5h", 'max(tidemark_program_anonymous_bytes<2e9)')
    assert rows(text)[0] == ["min", "max", "last", "history"]
    assert rows(text)[1][-1].startswith("▁") and rows(text)[1][-1].endswith("█")


def test_query_finds_a_short_peak_and_a_short_run_in_a_long_range(world):
    collector, now = world.collector(), now_ms()
    minutes = [now - minute * 60_000 for minute in range(7 * 1440, 0, -1)]
    collector.write([({"__name__": "a_cgroup_bytes"},
                      [(time, 2**30 if n == 5000 else 2**20) for n, time in enumerate(minutes)]),
                     ({"__name__": "brief"}, [(time, 7) for time in minutes[5000:5020]])])
    assert rows(tidemark(collector, "query", "--since", "7d", "sum(a_cgroup_bytes)"))[1][:4] == [
        "1", "MiB", "1", "GiB"]
    assert rows(tidemark(collector, "query", "--since", "7d", "brief"))[1][:2] == ["brief", "7"]


def test_query_makes_do_with_few_points_where_many_cost_too_much(world):
    collector = world.collector()
    collector.push("".join(f'x{{n="{n}"}} 5 {now_ms() - 30 * 3_600_000}\n' for n in range(8000)))
    result = run("tidemark", "query", "--since", "30h", "quantile(0.9, last_over_time(x[2d]))",
                 "--collector", collector.url)
    assert rows(result.stdout)[1][:3] == ["5"] * 3 and "one moment in each 46m" in result.stderr


def test_a_gate_does_not_pass_while_nothing_looks(world):
    blind = world.collector(detect_interval="30ms", engine=f"http://127.0.0.1:{free_port()}")
    wait_for(lambda: blind.api("detection")["state"] == "failing", "a failed pass")
    assert "detection is failing" in tidemark(blind, "findings", "--fail-on", "warning", status=2)
    off = world.collector(detect_interval=0)
    assert "--detect-interval is 0" in tidemark(off, "findings", "--fail-on", "warning", status=2)
    assert "--detect-interval is 0" in run("tidemark", "findings", "--collector", off.url).stderr


def test_errors_name_their_cause(fleet):
    assert "expected" in tidemark(fleet, "query", "sum(", status=2)
    address = f"http://127.0.0.1:{free_port()}"
    result = run("tidemark", "top", "--collector", address)
    assert result.returncode == 2 and f"no answer from the collector at {address}" in result.stderr


def test_top_sorts_by_size_or_growth_at_any_time(fleet):
    def names(*flags):
        return [row["program"] for row in as_json(fleet, "top", *flags)]

    assert names() == ["g++ (old)", "leaky"]
    assert names("--sort", "growth", "--limit", 1) == ["leaky"]
    earlier = as_json(fleet, "top", "--host", "web1", "--at", "5h ago", "--since", "2h")
    assert earlier[0]["anonymous_bytes"] == pytest.approx(400 * MIB, rel=0.01)
    assert earlier[0]["change_bytes"] == pytest.approx(120 * MIB, rel=0.02)
    lines = tidemark(fleet, "top").splitlines()
    assert "4 GiB" in lines[1] and lines[1].endswith("▁" * 20)
    assert lines[2].endswith("█")


def test_findings_are_grouped_shown_and_muted(fleet):
    wait_for(lambda: len(as_json(fleet, "findings", "--each", "--kind", "leak")) == 2)
    listing = tidemark(fleet, "findings")
    assert "2 hosts" in listing and "program=leaky" in listing

    finding = as_json(fleet, "findings", "--each", "--host", "web1")[0]
    assert finding["advice"].split()[0] in tidemark(fleet, "findings", finding["id"])
    mute = as_json(fleet, "mute", finding["id"], "--for", "2h", "--comment", "known")
    assert mute["until"] == pytest.approx(now_ms() / 1000 + 7200, abs=120)
    assert "known" in tidemark(fleet, "mute")
    assert [row["labels"]["host"] for row in as_json(fleet, "findings", "--each")] == ["web2"]

    tidemark(fleet, "mute", "--remove", mute["id"])
    assert tidemark(fleet, "findings", "--state", "muted") == "No muted findings.\n"


def test_a_mark_keeps_its_text_time_and_scope(fleet):
    mark = as_json(fleet, "mark", 'v2 "final"', "--host", 'a"b', "--at", "2025-03-09T14:30:00Z")
    assert (mark["text"], mark["time"]) == ('v2 "final"', 1741530600)
    assert as_json(fleet, "mark", "--host", 'a"b') == [mark]
    assert as_json(fleet, "mark", "--host", "web1") == []
    tidemark(fleet, "mark", "--remove", mark["id"])
    assert tidemark(fleet, "mark") == "No marks.\n"


def test_shared_settings_neither_create_nor_remove(fleet, tmp_path):
    config = tmp_path / "shared.conf"
    mute, mark = as_json(fleet, "mute", "--program", "other"), as_json(fleet, "mark", "v3")
    for command, note in ("mute", mute), ("mark", mark):
        for setting in "host = web1", f"remove = {note['id']}":
            config.write_text(setting)
            before = as_json(fleet, command)
            assert note in as_json(fleet, command, "--config", config)
            assert as_json(fleet, command) == before
        tidemark(fleet, command, "--remove", note["id"])

    config.write_text("host = web1")
    mute = as_json(fleet, "mute", "--config", config, "--program", "other")
    assert "web1" in mute["match"]
    tidemark(fleet, "mute", "--remove", mute["id"])


def test_a_token_comes_from_its_file(world, tmp_path):
    token = tmp_path / "token"
    token.write_text("a-long-enough-secret\r\n")
    collector = world.collector(read_token_file=token)
    assert "--token-file" in tidemark(collector, "query", "1", status=2)
    assert tidemark(collector, "query", "1", "--token-file", token) == "1\n"


def test_elapsed_times_are_imported_to_end_at_the_given_time(collector):
    end = now_ms() // 1000 - 100
    tidemark(collector, "import", "-", "--program", "job", "--time", end,
             input="elapsed;RSS (KiB)\n0;1\n10;2,5\n")
    assert collector.export("tidemark_program_anonymous_bytes") == [{
        "metric": {"__name__": "tidemark_program_anonymous_bytes", "host": "imported",
                   "program": "job"},
        "timestamps": [(end - 10) * 1000, end * 1000], "values": [1024, 2560]}]


def test_a_long_import_waits_for_the_rate_limit_and_loses_nothing(world):
    collector = world.collector(source_rate=50_000)
    start = now_ms() - 100_000_000
    text = "".join(f'a{{b="c"}} {i} {start + i * 1000}\n' for i in range(80_000))
    assert as_json(collector, "import", "-", "--label", "d=e", input=text) == {"samples": 80_000}
    assert collector.export('a{b="c",d="e"}')[0]["values"] == list(range(80_000))


def test_a_faulty_file_imports_nothing(collector):
    assert "line 2" in tidemark(collector, "import", "-", input="a 1\nb{ 2\n", status=2)
    assert collector.export("a") == []


def test_samples_past_retention_are_reported(collector):
    message = tidemark(collector, "import", "-", input="a 1 1000\nb 2\n", status=2)
    assert "skipped 1 of 2 samples" in message
    assert collector.value("b") == 2


def test_imported_maps_can_be_compared_as_versions(collector):
    for version, text in [("1", "100K rw--- app\n"), ("2", "100K rw--- app\n800K rw--- libx.so\n")]:
        tidemark(collector, "import", "-", "--program", "app", "--label", f"version={version}",
                 input=text)
    table = rows(tidemark(collector, "compare", "app", "1", "2"))
    assert ["libx.so", "0K", "800K", "+800K"] in table
    assert ["total", "100K", "900K", "+800K"] in table


def test_classads_become_update_counters(world):
    collector = world.collector(retention=0)
    tidemark(collector, "import", shared("incidents/reported/collector-updates.long"))
    rate = collector.value('rate(tidemark_updates_total{type="Start"}[20m])')
    assert rate == pytest.approx(151788 / 1200, rel=0.05)

    for moment in ("t0", "t1"):
        tidemark(collector, "import", "--host", "cm", "--time", 1_700_000_000,
                 shared(f"samples/htcondor/collector-storm-{moment}-23.9.6.long"))
    before, after = collector.export('tidemark_updates_total{host="cm",type="Slot"}')[0]["values"]
    assert after - before == pytest.approx(3000, abs=20)
