"""The commands that need no collector: analyze, compare and run."""

import csv
import json
import os
import pty
import signal
import statistics
import subprocess
import sys

import pytest

from harness import program, run, shared, wait_for


def table(size_at, count=100):
    return "time,bytes\n" + "".join(f"{second},{size_at(second)}\n" for second in range(count))


LEAK = table(lambda second: 10_000_000 + 50_000 * second)


def analyze(*arguments, **options):
    result = run("tidemark", "analyze", "--json", *arguments, **options)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("text, flags, status, verdict", [
    (LEAK, [], 1, "leak:"),
    (LEAK, ["--min-growth", "1GiB"], 0, "steady"),
    (table(lambda second: 5), ["--strict"], 0, "steady"),
    (table(lambda second: second, 3), [], 0, "inconclusive"),
    (table(lambda second: second, 3), ["--strict"], 1, "inconclusive"),
], ids=["leak", "small", "level", "short", "strict"])
def test_analyze_exits_by_its_verdict(text, flags, status, verdict):
    result = run("tidemark", "analyze", *flags, "-", input=text)
    assert (result.returncode, result.stdout.split()[0]) == (status, verdict)


def test_analyze_gives_the_rate_and_the_time_to_a_limit():
    verdict = analyze("--memory-limit", "20MB", "-", input=LEAK)
    assert verdict["samples"] == 100
    assert verdict["bytes_per_second"] == pytest.approx(50_000, rel=0.01)
    assert verdict["seconds_to_limit"] == pytest.approx(101, rel=0.01)


@pytest.mark.parametrize("encoding, line_end", [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_the_way_a_file_was_saved_makes_no_difference(tmp_path, encoding, line_end):
    path = tmp_path / "saved.csv"
    path.write_bytes(LEAK.replace("\n", line_end).encode(encoding))
    assert analyze(path) == analyze("-", input=LEAK)


@pytest.mark.parametrize("arguments, cause", [
    (["analyze", "absent.csv"], "absent.csv"),
    (["analyze", "--unit", "furlong", "-"], "--unit"),
    (["analyze", "-"], "standard input: the file is empty"),
    (["compare", "-", "-"], "no mappings"),
])
def test_an_error_is_one_line_and_status_2(arguments, cause):
    result = run("tidemark", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_colour_is_for_terminals_only():
    assert "\x1b" not in run("tidemark", "analyze", "-", input=LEAK).stdout
    ours, theirs = pty.openpty()
    subprocess.run([program("tidemark"), "analyze", "-"], input=LEAK.encode(), stdout=theirs,
                   env={"TERM": "xterm"})
    assert os.read(ours, 100).startswith(b"\x1b[31mleak")
    os.close(ours)
    os.close(theirs)


def test_the_labelled_traces_are_judged_well():
    folder = shared("leaks")
    with (folder / "labels.csv").open() as labels:
        verdicts = [(row, analyze(folder / row["file"])) for row in csv.DictReader(labels)]
    alarms = [(row, verdict) for row, verdict in verdicts if verdict["verdict"] == "leak"]
    errors = [abs(verdict["bytes_per_second"] / float(row["slope"]) - 1)
              for row, verdict in alarms if row["leak"] == "1"]
    leaks = sum(row["leak"] == "1" for row, _ in verdicts)
    assert len(alarms) - len(errors) <= 1
    assert 2 * len(errors) / (len(alarms) + leaks) >= 0.97
    assert statistics.median(errors) < 0.08


@pytest.mark.parametrize("name, rate_key, site", [
    ("leak-ms", "bytes_per_second", "new_record (heap.c:9)"),
    ("leak-i", "bytes_per_instruction", "new_record (heap.c:9)"),
    ("leak-B", "bytes_per_allocated_byte", "new_record (heap.c:9)"),
    ("mpi-forget-ms", "bytes_per_second", "exchange (mpi-windows.c:14)"),
    ("steady-ms", "bytes_per_second", None),
    ("steady-i", "bytes_per_instruction", None),
    ("steady-B", "bytes_per_allocated_byte", None),
    ("mpi-create-ms", "bytes_per_second", None),
])
def test_massif_and_ms_print_name_the_site_that_grows(name, rate_key, site):
    raw = analyze(shared(f"samples/massif/massif.out.{name}"))
    printed = analyze(shared(f"samples/massif/{name}.ms_print.txt"))
    assert raw | {"format": "ms_print"} == printed
    assert raw["verdict"] == ("leak" if site else "steady")
    assert rate_key in raw and ("bytes_per_second" in raw) == name.endswith("ms")
    assert raw["sites"][0]["site"].endswith(site) if site else raw["sites"] == []
    assert not any("load_table" in row["site"] for row in raw["sites"])


def test_the_reported_mpi_table_leaks_59_kb_a_second():
    verdict = analyze(shared("incidents/reported/mpi-massif-table.txt"))
    assert verdict["verdict"] == "leak"
    assert verdict["bytes_per_second"] == pytest.approx(59_000, rel=0.02)


def test_the_reported_maps_show_the_totals_and_the_library_that_went():
    folder = shared("incidents/reported")
    text = run("tidemark", "compare", folder / "shadow-before.pmap.txt",
               folder / "shadow-after.pmap.txt").stdout
    rows = [line.split() for line in text.splitlines()]
    assert ["total", "1964K", "1184K", "-780K"] in rows
    assert ["libgsoapssl++.so.0.0.0", "8K", "absent", "-8K"] in rows
    assert "writeable/private" in text


@pytest.mark.parametrize("a, b, measure, kibibytes", [
    ("pmap", "pmap-d", "writable_private", 1132),
    ("pmap-d", "smaps", "writable_private", 1132),
    ("pmap-x", "smaps", "dirty", 1572),
    ("smaps", "smaps_rollup", "private", 1572),
])
def test_two_views_of_one_process_agree_in_their_common_measure(a, b, measure, kibibytes):
    paths = [shared(f"samples/pmap/shadow-23.9.6.{kind}.txt") for kind in (a, b)]
    data = json.loads(run("tidemark", "compare", "--json", *paths).stdout)
    assert data["measure"] == measure
    assert data["a_bytes"] == data["b_bytes"] == kibibytes * 1024


def test_a_name_in_a_file_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "a").write_text("4K rw--- app\n")
    (tmp_path / "b").write_bytes(b"4K rw--- app\n8K rw--- \x1b[2J\xff.so\n")
    assert "?[2J" in run("tidemark", "compare", tmp_path / "a", tmp_path / "b").stdout


def run_job(*flags, script):
    """Runs Python as the grandchild of tidemark."""
    result = run("tidemark", "run", "--json", *flags, "--",
                 "sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, script)
    return result, json.loads(result.stderr)


def test_run_finds_a_leak_in_a_grandchild_and_saves_the_samples(tmp_path):
    # Growth follows the clock, so a loaded machine does not bend it.
    result, verdict = run_job("--fail-on-leak", "-o", tmp_path / "job.csv", script="""
import os, time
kept, start = [], time.monotonic()
while (age := time.monotonic() - start) < 4:
    while len(kept) < 100 * age:
        kept.append(b"x" * 200_000)
    time.sleep(0.01)
os._exit(0)
""")
    assert (result.returncode, verdict["verdict"]) == (1, "leak")
    assert verdict["bytes_per_second"] == pytest.approx(20e6, rel=0.2)
    assert analyze(tmp_path / "job.csv")["samples"] == verdict["samples"]


def test_run_counts_memory_that_forks_share_once_and_exits_as_the_job_did():
    result, verdict = run_job("--fail-on-leak", script="""
import os, time
kept = b"x" * 100_000_000
for _ in range(3):
    if os.fork() == 0:
        time.sleep(1.5)
        os._exit(0)
time.sleep(1)
print("done", flush=True)
os._exit(7)
""")
    assert (result.returncode, result.stdout) == (7, "done\n")
    assert 100e6 < verdict["peak_bytes"] < 200e6
    assert 100e6 < verdict["largest_resident_bytes"] < 130e6


def test_run_passes_a_signal_on_and_still_reports(world):
    job = world.spawn(program("tidemark"), "run", "sh", "-c", "echo started; exec sleep 60")
    wait_for(lambda: "started" in job.log())
    assert job.stop() == 128 + signal.SIGTERM
    assert "peak" in job.log()


def test_run_of_a_missing_command_exits_as_a_shell_would():
    result = run("tidemark", "run", "--", "no-such-command")
    assert result.returncode == 127 and "no-such-command" in result.stderr
