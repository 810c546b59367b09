"""analyze on what real tools write, and on the shapes of recording that mislead."""

import json
import re
from datetime import datetime, timedelta, timezone
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import run

RECORDINGS = Path(__file__).parent / "recordings"
KIB, MIB = 2 ** 10, 2 ** 20


def analyze(*arguments, **options):
    result = run("tidemark", "analyze", "--json", *arguments, **options)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def lines(line_at, count=20):
    return "".join(line_at(i) + "\n" for i in range(count))


def table(sizes):
    return "time,bytes\n" + lines(lambda i: f"{60 * i},{sizes[i]:.0f}", len(sizes))


@pytest.mark.parametrize("name, kind, rate, program, processes", [
    ("mprof.dat", "mprof", 1000 * KIB, "ledgerd", 0),
    ("mprof-M.dat", "mprof", 1000 * KIB, "child", 2),
    ("pidstat.log", "pidstat", 1000 * KIB, "ledgerd", 2),
    ("pidstat-h.log", "pidstat", 1000 * KIB, "ledgerd", 0),
    ("pidstat-human.log", "pidstat", 1000 * KIB, "ledgerd", 0),
    ("top.log", "top", 1000 * KIB, "ledgerd", 2),
    ("top-m.log", "top", 1000 * KIB, "ledgerd+", 0),
    ("ps.log", "ps", 1000 * KIB, "ledgerd", 2),
    ("ps-u.log", "ps", 1000 * KIB, "ledgerd", 0),
    ("vmrss.log", "labelled", 1000 * KIB, None, 0),
    ("status.log", "labelled", 1000 * KIB, "ledgerd", 0),
    ("docker-loop.log", "docker_stats", MIB, "ledger", 2),
    ("g1.log", "jvm_gc", 2e6, None, 0),
    ("serial.log", "jvm_gc", 2e6, None, 0),
    ("zgc.log", "jvm_gc", 2e6, None, 0),
    ("go.log", "go_gc", 2 * MIB, None, 0),
    ("heaptrack.massif", "massif", 1000 * KIB, "ledgerd", 0),
])
def test_a_tools_output_needs_no_flags(name, kind, rate, program, processes):
    said = analyze(RECORDINGS / name)
    assert (said["format"], said["verdict"], said.get("program")) == (kind, "leak", program)
    assert said["bytes_per_second"] == pytest.approx(rate, rel=0.08)
    assert len(said.get("processes", [])) == processes
    pasted = "A title\n\n" + (RECORDINGS / name).read_text()
    pasted = pasted.replace(" ", "\u00a0").replace("\n", "\x1b[0m\r\n\x1b[1;32m")
    assert analyze("-", input=pasted) == said


# A header, a line for sample i, any flags, and the rate.
SPELLINGS = {
    "psrecord": ("# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)\n",
                 lambda i: f"{i}.000 3.0 {9 + i}.125 900.0", "", MIB),
    "psrecord-csv": ("elapsed_time,nproc,cpu,mem_real,mem_virtual\n",
                     lambda i: f"{i}.0,1,3.0,{9 + i}.5,900.0", "", MIB),
    "pairs": ("", lambda i: f"2025-03-09 06:00:{i:02},120 rss={i}.5MiB heap=3MiB max_rss=90MiB",
              "", MIB),
    "syslog": ("", lambda i: f"Mar  9 06:00:{i:02} box a[7]: Resident: {i}.9MB Virtual: 1.2GB",
               "", 1e6),
    "prose": ("", lambda i: f"[INFO] [06:00:{i:02}] Memory usage: {9 + i} MB.", "", 1e6),
    "json": ("", lambda i: f'{{"rss_bytes":{(150 + i) * 10 ** 7},"ts":{1741500000 + i}}}', "", 1e7),
    "chosen": ("", lambda i: f"06:00:{i:02} rss=9MiB heap={9 + i}MiB", "--value-column heap", MIB),
    "dated": ("", lambda i: f"Sun Mar  9 06:00:{i:02} CET 2025\n {9000 + 100 * i}",
              "--unit KiB", 100 * KIB),
    "step": ("", lambda i: f"Sun Mar  9 06:00:{i:02} UTC 2025\n {900 + 100 * i}", "--step 10s", 10),
    "figures": ("", lambda i: f"{1741500000 + i}\n4120 {9000 + 100 * i} kB",
                "--value-column 2", 100 * KIB),
    "workers-past-midnight": ("", lambda i: f"{(23 + i // 6) % 24:02}:{i % 6}0:00\nRSS CMD\n"
                                            f"{600 * i + 9} a -b\n{600 * i + 9} a", "", 2 * KIB),
    "grep-of-ps": ("", lambda i: f"06:00:{i:02}\nwww 41 0.5 1.2 99 {9 + i}00 ? Sl 05:00 0:01 /a -b",
                   "", 100 * KIB),
    "grep-of-top": ("", lambda i: f"41 www 20 0 9,5g 1,{10 * i:03}g 9 S 2,0 1,2 1:00.10 a",
                    "--step 1s", 2 ** 30 / 100),
    "docker-json": ("", lambda i: f'06:00:{i:02} {{"MemUsage":"{9 + i}MiB / 2GiB","Name":"a"}}',
                    "", MIB),
    "java-8": ("", lambda i: f"{i}.5: [GC (Allocation Failure) [PSYoungGen: 6553K->107K(7628K)] "
                             f"9553K->{9 + i}00K(25139K), 0.01 secs]", "", 100 * KIB),
    "old-sar": ("06:00:00 kbmemfree kbmemused %memused kbbuffers kbcached\n",
                lambda i: f"06:01:{i:02} {500 - 20 * i} {500 + 20 * i} {50 + 2 * i}.00 9 {15 * i}",
                "", 5 * KIB),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_other_spellings_give_the_rate(name):
    header, line_at, flags, rate = SPELLINGS[name]
    said = analyze(*flags.split(), "-", input=header + lines(line_at))
    assert said["bytes_per_second"] == pytest.approx(rate, rel=0.01)


def test_sar_gives_the_hosts_used_memory():
    said = analyze(RECORDINGS / "sar.log")
    assert (said["samples"], said["first_bytes"], said["start"]) == (12, 280928 * KIB, 1798584495)


def test_a_log_without_times_is_counted_in_steps():
    said = analyze(RECORDINGS / "docker-stream.log")
    assert (said["verdict"], said["time_unit"], said["program"]) == ("leak", "step", "ledger")


def test_processes_are_ranked_and_can_be_chosen():
    rows = run("tidemark", "analyze", RECORDINGS / "top.log").stdout.splitlines()[-2:]
    assert [row.split()[0] for row in rows] == ["leak", "steady"]
    assert [row.split()[-1] for row in rows] == ["ledgerd", "cached"]
    for where in "COMMAND=cached", "pid=31235", "name=cached":
        assert analyze("--where", where, RECORDINGS / "top.log")["verdict"] == "steady"
    assert analyze("--value-column", "vsz", RECORDINGS / "ps.log")["first_bytes"] == 2476 * KIB


@pytest.mark.parametrize("text, flags, cause", [
    (lines(lambda i: f"06:00:{i:02} heap={i}MiB pss={i}MiB"), [], '"heap" or "pss": choose'),
    (lines(lambda i: f"06:00:{i:02} rss=1,{i:03}MB"), [], "--decimal"),
    (lines(lambda i: f"03/0{1 + i // 10}/2025 06:00:{i:02} rss={i}MB"), [], "--date-order"),
    (lines(lambda i: f"06:00:{i:02}\n4120 {i}"), [], "several figures"),
    (lines(lambda i: f"06:00:{i:02}\nPID VSZ\n4120 {i}"), [], "the columns are PID, VSZ"),
    (lines(lambda i: f"{40 + i / 2} {1741500000 + i}"), [], "--time-column"),
    (lines(lambda i: f"06:00:{i:02}\nPID RSS\n4120 {i}"), ["--where", "pid=7"], "has pid=7"),
], ids=["label", "decimal", "date", "figures", "column", "swapped", "where"])
def test_nothing_is_guessed(text, flags, cause):
    result = run("tidemark", "analyze", *flags, "-", input=text)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("ending", [[0], [0] * 30, [1e9, 0], [0, 3e8, 3e8]],
                         ids=["zero", "zeros", "dying", "restarted"])
def test_the_run_that_died_is_judged(ending):
    said = analyze("-", input=table([3e8 + 6e7 * i for i in range(60)] + ending))
    assert (said["verdict"], said["died"]) == ("leak", True)
    assert said["bytes_per_second"] == pytest.approx(1e6, rel=0.01)


@pytest.mark.parametrize("share", [0.06, 0.12, 0.2])
def test_a_leak_that_begins_late_is_found(share):
    sizes = [2e7 + 6e7 * max(0, (i / 400 - 1) / share + 1) for i in range(400)]
    said = analyze("-", input=table(sizes))
    assert said["verdict"] == "leak"
    assert said["bytes_per_second"] == pytest.approx(6e7 / (share * 400 * 60), rel=0.15)
    assert analyze("-", input=table(sizes[200:] * 2))["shape"] != "growing", "it is no new high"


def ramp(top, count=30):
    return [2e8 + top * i / count for i in range(count)]


def test_stages_of_a_job_are_not_the_restarts_of_a_leak():
    def judged(sizes):
        return analyze("-", input=table(sizes + [3e8] * 3))

    assert judged(ramp(9e9) + ramp(8e9) + ramp(9e9, 33))["shape"] == "growing_each_run"
    assert judged(ramp(9e9) + ramp(1e9) + ramp(2e9))["verdict"] != "leak"
    assert judged((ramp(9e9) + ramp(9e9, 8)[::-1]) * 2)["verdict"] != "leak"


def massif(snapshots):
    """Each is (time, heap, stacks, {site: bytes})."""
    return "time_unit: i\n" + "".join(
        f"time={time}\nmem_heap_B={heap}\nmem_stacks_B={stacks}\nheap_tree=detailed\n"
        + "".join(f" n0: {size} 0x1: {site}\n" for site, size in sites.items())
        for time, heap, stacks, sites in snapshots)


def test_recursion_is_no_leak():
    text = massif((i, 0, 10 ** 5 * min(i, 3000 - 59 * i), {}) for i in range(51))
    assert analyze("-", input=text)["verdict"] == "steady"


def test_a_jump_at_start_up_hides_neither_the_leak_nor_its_site():
    said = analyze(RECORDINGS / "jump-ms.massif")
    assert (said["verdict"], said["sites"][0]["site"]) == ("leak", "remember (jump.c:5)")
    gradual = [(0, 0, 0, {}), (400, MIB, 0, {})]
    gradual += [(400 + 30 * i, MIB + 10 ** 4 * i, 0, {}) for i in range(1, 17)]
    assert analyze("-", input=massif(gradual))["verdict"] == "leak"


def test_growing_sites_are_named_whatever_the_verdict():
    text = massif((i, MIB * (i + 1), 0, {"load": MIB, "keep": MIB * i}) for i in range(5))
    said = analyze("-", input=text)
    assert (said["verdict"], [site["site"] for site in said["sites"]]) == ("inconclusive", ["keep"])


def test_warmup_is_left_out():
    text = table([1e8 + 1e7 * min(i, 90) for i in range(100)])
    assert analyze("--warmup", "90m", "-", input=text)["shape"] == "level"


def test_a_chart_needs_no_other_file_and_keeps_names_as_text(tmp_path):
    site = "std::map<a&b>::insert</text><script> (a.cc:7)"
    text = massif((i, MIB * (i + 1), 0, {site: MIB * i}) for i in range(30))
    for name in "a.svg", "a.html":
        assert analyze("--chart", tmp_path / name, "-", input=text)["verdict"] == "leak"
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert site in "".join(svg.itertext())
    assert len(svg.find("{*}polyline").get("points").split()) == 30
    assert svg.find("{*}path[@class='trend']") is not None
    page = (tmp_path / "a.html").read_text()
    assert (tmp_path / "a.svg").read_text() in page and not re.search("<script|href|src=", page)
    assert ".svg or .html" in run("tidemark", "analyze", "--chart", "a.png", "-").stderr


@pytest.mark.parametrize("date", ["Mo 21. Sep {} CEST 2026", "lun. 21 déc. 2026 {} CET",
                                  "2026年 9月 21日 月曜日 {} JST", "seg 21 set 2026 {} -03"])
def test_the_year_of_a_date_in_another_language_is_no_size(date):
    log = lines(lambda i: date.format(f"14:{i:02}:00") + f"\n {50_000 + 600 * i}")
    assert analyze("--unit", "KiB", "-", input=log)["bytes_per_second"] == pytest.approx(10 * KIB)


@pytest.mark.parametrize("used, flags", [("{}", ["--unit", "MiB"]), ("{}Mi", [])])
def test_free_is_judged_by_what_is_used_and_not_by_its_total(used, flags):
    log = lines(lambda i: f"2026-03-09 14:{i:02}:00\n total used free shared cache available\n"
                          f"Mem: 8000 {used.format(100 + 30 * i)} 100 0 5000 7000\nSwap: 0 0 0")
    assert analyze(*flags, "-", input=log)["bytes_per_second"] == pytest.approx(MIB / 2)


def at(minutes, start=(2025, 12, 20, 10)):
    return datetime(*start, tzinfo=timezone.utc) + timedelta(minutes=minutes)


# A header, a row for a process's name and size, the names, and the program and pid of the last.
MIXTURES = {
    "pod": ("time,namespace,pod,MB", "{t},{who},{mb}", ["a,dns", "b,web", "b,cart"], "cart", None),
    "host": ("time,host,name,MB", "{t},{who},{mb}", ["a,x", "a,y", "b,x", "b,y"], "b/y", None),
    "state": ("time,state,who,MB", "{t},S,{who},{mb}", ["a", "b"], "b", None),
    "worker": ("time,worker,MB", "{t},{who},{mb}", "12", "worker 2", None),
    "late-pid": ("time,pid,MB", "{t}.00{who},{who},{mb}", "12", None, "2"),
    "late-text": ("Zeit,Dienst,MB", "{t}.00{who},p{who},{mb}", "12", "p2", None),
    "pid-and-name": ("time,pid,user,cmd,MB", "{t},{who},u,p{who},{mb}", "12", "p2", "2"),
    "long-names": ("time,name,MB", "{t}," + "x" * 127 + "{who},{mb}", "ab", "x" * 127, None),
    "step": ("name,MB", "{who},{mb}", "ab", "b", None),
    "label": ("", "{t} name={who} rss={mb}MB", "ab", "b", None),
    "label-step": ("", "name={who} rss={mb}MB", "ab", "b", None),
    "labels": ("", "{t} host={who} pid=1 rss={mb}MB", "ab", "b", "1"),
    "syslog": ("", "{t} box app[{who}]: rss={mb}MB", "12", None, "2"),
    "syslog-tag": ("", "{t} box {who}: rss={mb}MB", "ab", "b", None),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_a_leak_is_found_among_other_processes(name):
    header, row, names, program, pid = MIXTURES[name]
    text = header + "\n" + "".join(
        row.format(t=f"{at(i):%F %T}", who=who, mb=100 + 6 * i if who == names[-1] else 50) + "\n"
        for i in range(40) for who in names)
    said = analyze(*(["--step", "1m"] if "step" in name else []), "-", input=text)
    assert (said["verdict"], said.get("program"), said.get("pid")) == ("leak", program, pid)
    assert (len(said["processes"]), said["samples"]) == (len(names), 40)
    assert said["bytes_per_second"] == pytest.approx(1e5, rel=0.01)


@pytest.mark.parametrize("header, line_at", [
    ("time,state,MB", lambda i: f"{i},{'SR'[i % 2]},{100 + i}"),
    ("time,pid,MB", lambda i: f"{i},{7 + i // 30},{100 + i}"),
    ("time,MB", lambda i: f"{i // 5},{100 + i}"),
    ("time,MB", lambda i: f"{i // 5},{100 + i * 7 % 11}"),
    ("", lambda i: f"{at(i):%F %T} name=request{i % 9} rss={100 + i}MB"),
    ("", lambda i: f"{at(i // 2):%F %T} box cron[{900 + i}]: rss={100 + i}MB"),
    ("", lambda i: f"{at(i // 3):%F %T} user=u{i * i % 23} rss={100 + i // 3}MB"),
    ("", lambda i: f"{at(i // 3):%F %T} job={'ab'[i * i % 5 % 2]} rss={100 + i // 4}MB"),
    ("time,stage,MB", lambda i: f"{at(i)},{'abcd'[i % 4]},{100 + i % 4 * 50 + i}"),
    ("time,MB", lambda i: f"{i // 20},{100 + i * 8 % 21}"),
    ("time,cputime,MB", lambda i: f"{at(i):%T},00:00:{i:02},{100 + i}"),
    ("timestamp,start_time,MB", lambda i: f"{at(i)},{at(0)},{100 + i}"),
], ids=["states", "restart", "coarse-clock", "coarse-noise", "requests", "cron", "users", "jobs",
        "phases", "coarser-noise", "cpu-time", "start-time"])
def test_one_process_stays_one(header, line_at):
    said = analyze("-", input=header + "\n" + lines(line_at, 60))
    assert said["samples"] == 60 and "processes" not in said


def test_syslogs_pid_can_be_chosen():
    log = lines(lambda i: f"{at(i // 2):%b %d %T} box app[{i % 2}]: rss={100 + i % 2}MB", 40)
    assert analyze("--where", "pid=1", "-", input=log)["first_bytes"] == 101e6


@pytest.mark.parametrize("text, cause", [
    ("time,slot,MB\n" + lines(lambda i: f"{i // 2},{i % 2},{50 + i % 2 * (99 + i)}"), "--where"),
    (lines(lambda i: f"{at(i // 2):%T} rss={50 + i % 2 * (99 + i)}MB"), "--where"),
    ("start_time,timestamp,MB\n" + lines(lambda i: f"{at(0)},{at(i)},{i}"), "which column"),
    ("uptime,elapsed,MB\n" + lines(lambda i: f"{i},{2 * i},{i}"), "which column"),
    ("time,MB\n" + lines(lambda i: f"{at(600 * i):%y-%m-%d %T},{i}"), "--date-order ymd"),
    (lines(lambda i: f"{at(600 * i):%y/%m/%d %T} rss={i}MB"), "--date-order ymd"),
    (lines(lambda i: f"{1_400_000_000 + 10 ** 6 * i}"), "--step"),
    ("started,MB\n" + lines(lambda i: f"{at(0)},{100 + i}"), "all rows have the same time"),
], ids=["table", "log", "dates", "numbers", "year", "year-in-log", "sizes-alone", "one-time"])
def test_mixed_rows_and_doubtful_times_are_refused(text, cause):
    result = run("tidemark", "analyze", "-", input=text)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.parametrize("date", ["%a %b %e %T MSK %Y", "%a %b %e %r ABCDE %Y", "%F %T", "{}"])
@pytest.mark.parametrize("first", [9 * 10 ** 8, 125 * 10 ** 7, 14 * 10 ** 8])
def test_neither_a_year_is_a_size_nor_a_size_a_time(date, first):
    log = lines(lambda i: at(i).strftime(date).format(int(at(i).timestamp()))
                + f"\n{first + 6_000_000 * i}", 40)
    said = analyze("-", input=log)
    assert (said["format"], said["samples"], said["first_bytes"]) == ("dated", 40, first)
    assert said["bytes_per_second"] == pytest.approx(1e5, rel=0.01)


@pytest.mark.parametrize("spelling, start, minutes, flags", [
    ("%Y%m%d%H%M%S", (2025, 12, 20, 10), 7, ""),
    ("%Y%m%d", (2025, 12, 20), 1440, ""),
    ("%y-%m-%d %T", (2025, 12, 20), 600, "--date-order ymd"),
    ("%d/%m/%y %T", (2025, 12, 20), 600, ""),
    ("%b %d %T", (2025, 12, 30), 240, ""),
    ("%b %d %T", (2025, 2, 27), 240, ""),
    ("%b %d %T", (2024, 2, 27), 240, ""),
    ("%T", (2025, 12, 20, 23, 30), 1, ""),
    ("%T", (2025, 12, 20, 9), 180, ""),
    ("%F %I:%M:%S\u202f%p", (2025, 12, 20), 60, ""),
    ("%F %I:%M:%S a.m.", (2025, 12, 20), 10, ""),
    ("%F %T utc", (2025, 12, 20), 60, ""),
])
@pytest.mark.parametrize("order", [1, -1], ids=["oldest-first", "newest-first"])
def test_times_keep_their_distance(spelling, start, minutes, flags, order):
    rows = [f"{at(minutes * i, start):{spelling}},{100 + i}\n" for i in range(40)]
    said = analyze(*flags.split(), "-", input="time,MB\n" + "".join(rows[::order]))
    assert (said["first_bytes"], said["end"] - said["start"]) == (100e6, 39 * 60 * minutes)


@pytest.mark.parametrize("stray", ["cache 10MiB / 64MiB", "GC done 10M->5M(20M)"])
def test_a_stray_line_does_not_decide_the_format(stray):
    log = lines(lambda i: f"{at(i):%FT%TZ} rss={100 + i}MiB")
    assert analyze("-", input=f"{log}{at(20):%FT%TZ} {stray}\n") == analyze("-", input=log)


def test_a_negative_size_is_no_reading():
    said = analyze("-", input=table([1e8 + 1e6 * i if i % 7 else -1 for i in range(70)]))
    assert (said["verdict"], said["samples"]) == ("leak", 60)
