"""import says what the collector stored, and asks when a unit is in doubt."""

import json
from pathlib import Path

import pytest

from harness import now_ms, run

RECORDINGS = Path(__file__).parent / "recordings"
SERIES = "tidemark_program_anonymous_bytes"


def imported(collector, *arguments, **options):
    return run("tidemark", "import", "--collector", collector.url, *arguments, **options)


def daily(header="time,bytes", size=lambda day: 50_001 + day, days=100):
    """A row a day, up to half a day ago."""
    end = now_ms() // 1000 - 43_200
    return header + "\n" + "".join(f"{end - day * 86_400},{size(day)}\n" for day in range(days))


def test_the_count_is_true_with_a_token_that_may_only_write(world, tmp_path):
    for name in "write", "read":
        (tmp_path / name).write_text(f"a-long-enough-{name}-secret")
    collector = world.collector(retention="69d", write_token_file=tmp_path / "write",
                                read_token_file=tmp_path / "read")
    result = imported(collector, "--token-file", tmp_path / "write", "-", input=daily())
    assert result.stdout.startswith("Imported 69 samples") and "31: too_old" in result.stdout
    assert result.returncode == 2 and "skipped 31 of 100" in result.stderr


def test_repeats_are_not_counted_even_once_sealed(world):
    collector, text = world.collector(), daily(days=80)
    assert json.loads(imported(collector, "--json", "-", input=text).stdout) == {"samples": 80}
    for _ in range(2):
        result = imported(collector, "--json", "-", input=text)
        assert json.loads(result.stdout) == {"samples": 0, "skipped": {"duplicate": 80}}
        assert result.returncode == 0
        collector.restart()


def test_a_column_of_ps_is_not_taken_for_bytes(collector):
    text = daily("time,RSS", days=9)
    result = imported(collector, "-", input=text)
    assert result.returncode == 2 and "--unit KiB" in result.stderr
    assert collector.export(SERIES) == []
    imported(collector, "--unit", "KiB", "-", input=text)
    assert collector.export(SERIES)[0]["values"][-1] == 50_001 * 1024

    pages = imported(collector, "-", input=daily("time,RSS", lambda day: 4096 * (99 + day), 9))
    assert pages.returncode == 0 and "taken as bytes" in pages.stderr


def test_each_process_of_a_tools_output_becomes_a_series(collector):
    assert imported(collector, RECORDINGS / "top.log").stdout.startswith("Imported 24 samples")
    series = {(row["metric"]["program"], row["metric"]["pid"]): row["values"][0]
              for row in collector.export(SERIES)}
    assert series == {("ledgerd", "31234"): 1412 * 1024, ("cached", "31235"): 1180 * 1024}


def test_mprofs_lines_are_not_taken_for_prometheus_text(collector):
    imported(collector, "-", input=f"MEM 2.000000 {now_ms() // 1000 - 9}.0\n")
    assert collector.export(SERIES)[0]["values"] == [2 * 2 ** 20]


def test_rows_of_one_time_are_counted(collector):
    start = now_ms() // 1000 - 9000
    text = "time,MB\n" + "".join(f"{start + i // 2 * 60},{100 + i}\n" for i in range(20))
    result = imported(collector, "--json", "-", input=text)
    assert json.loads(result.stdout) == {"samples": 10, "skipped": {"same_time": 10}}


def test_no_flag_makes_one_series_of_several_processes(collector):
    text = "time,name,MB\n0,a,1\n0,b,5\n60,a,1\n60,b,5\n"
    for flags in ["--program", "x"], ["--label", "program=x"]:
        result = imported(collector, *flags, "-", input=text)
        assert result.returncode == 2 and "would mix its 2 programs" in result.stderr


@pytest.mark.parametrize("row, cause", [
    ("Sat Dec 20 10:0{}:00 CET 2025,5 MB", "zone"),
    ("Sat Dec 20 10:0{}:00 CET 2025\n5 MB", "zone"),
    ("Sa 20. Dez 10:0{}:00 CET 2025\n5 MB", "language"),
    ("Dec 20 10:0{}:00 box app: rss=5MB", "no year"),
    ("12/05/2025 10:0{}:00,5 MB", "--date-order"),
    ("12/05/2025 10:0{}:00 rss=5MB", "--date-order"),
])
def test_dates_in_doubt_are_not_moved_to_now(collector, row, cause):
    text = "".join(row.format(i) + "\n" for i in range(5))
    result = imported(collector, "-", input=text)
    assert result.returncode == 2 and cause in result.stderr and "--time" in result.stderr
    assert collector.export(SERIES) == []
    end = now_ms() // 1000 - 9000
    imported(collector, "--time", end, "-", input=text)
    assert collector.export(SERIES)[0]["timestamps"][-1] == end * 1000


@pytest.mark.parametrize("title, row", [("", '{{"ts": {}, "rss_bytes": 5000}}'),
                                        ("Run 12\ntime,bytes\n", "{},5000"),
                                        ("", '{{"' + SERIES + '",a="b"}} 5000 {}000')])
def test_only_prometheus_text_is_taken_for_it(collector, title, row):
    start = now_ms() // 1000 - 9000
    text = title + "".join(row.format(start + 60 * i) + "\n" for i in range(5))
    assert imported(collector, "-", input=text).returncode == 0
    assert collector.export(SERIES)[0]["values"] == [5000] * 5
