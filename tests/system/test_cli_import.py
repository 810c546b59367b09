"""import says what the collector stored, and asks when a unit is in doubt."""

import json
from pathlib import Path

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
