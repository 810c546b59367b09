"""Relays and probes: applications' own metrics, a real Erlang node, and HTCondor's output."""

import os
import subprocess
from pathlib import Path

import pytest
from reporter_sink import once, sink_fixture  # noqa: F401

from harness import free_port, require, run, shared, wait_for

MIB = 1 << 20
COOKIE = "cookiethatmuststayprivate"


def test_all_three_relays_give_their_samples(tmp_path, sink):
    (tmp_path / "app.prom").write_text('tidemark_updates_total{daemon="app",type="put"} 7\r\n')
    (tmp_path / "broken.prom").write_text("partly 1\n{oops\n")
    (tmp_path / "app.prom.tmp").write_text("unfinished 1\n")
    sink.page = b'scraped{host="db"} 3 1000\n'
    samples = once("--host", "h", "--textfile", tmp_path, "--exec", "echo printed 2 # hunter2",
                   "--scrape", sink.url.replace("//", "//me:hunter2@") + "/metrics?key=hunter2")

    assert samples.value("updates_total", host="h", daemon="app", type="put") == 7
    assert samples.value("printed", host="h") == 2
    assert samples.value("scraped", host="h", exported_host="db") == 3
    assert samples.value("partly") is None and samples.value("unfinished") is None
    assert {labels["target"]: up for labels, up in samples.find("reporter_probe_up")} == {
        str(tmp_path): 0, "echo": 1, sink.url + "/metrics": 1}
    assert "hunter2" not in samples.text


@pytest.mark.parametrize("command, cause", [
    ("echo a 1; echo why >&2; exit 3", "exit status 3: why"),
    ("yes a 1", "more than the limit of 64 KiB"),
    ("seq -f 'a%g 1' 600", "more than 500 series"),
    ("echo a 1; echo '<html>'", "line 2"),
])
def test_a_command_that_fails_or_floods_gives_nothing_and_is_explained(sink, command, cause):
    flags = ["--exec", command, "--probe-max-size", "64KiB", "--max-series", "1000"]
    samples = once(*flags)
    assert samples.value("reporter_probe_up") == 0
    assert samples.value("a") is None and samples.value("a1") is None
    check = run("tidemark-reporter", "--check", "--collector", sink.url, *flags)
    assert check.returncode == 1 and cause in check.stdout


def test_a_series_that_is_given_twice_fails_its_relay_and_costs_no_other(tmp_path, sink):
    (tmp_path / "a.prom").write_text('jobs{queue="mail"} 5\n')
    (tmp_path / "b.prom").write_text('jobs{queue="mail"} 700\nother 1\n')
    for flags, cause in [
            (["--textfile", tmp_path], 'b.prom: jobs{queue="mail"} is given twice'),
            (["--exec", f"cat {tmp_path}/a.prom", "--exec", f"cat {tmp_path}/b.prom"],
             "another source gives the same series of jobs")]:
        samples = once(*flags)
        assert (samples.value("jobs"), samples.value("other")) == (5, 1)
        assert samples.find("reporter_probe_up")[-1][1] == 0
        check = run("tidemark-reporter", "--check", "--collector", sink.url, *flags)
        assert check.returncode == 1 and cause in check.stdout and cause in check.stderr


def test_each_cause_of_a_probes_failure_is_logged_once(world, sink):
    sink.answer_get = lambda path: (503,)
    reporter = world.reporter(sink, interval="100ms", scrape=sink.url + "/metrics")
    wait_for(lambda: "HTTP 503" in reporter.log(), "the first cause")
    sink.answer_get = lambda path: (307, b"", [("Location", "/metrics/?key=hunter2")])
    failures = sink.next().value("reporter_probe_failures_total")
    sink.until(lambda samples: samples.value("reporter_probe_failures_total") > failures + 3,
               "more failures")
    assert reporter.log().count(f"HTTP 307, a redirect to {sink.url}/metrics/\n") == 1


def test_a_probe_that_hangs_delays_no_sample_and_leaves_no_process(world, sink):
    pid_file = world.folder / "pid"
    reporter = world.reporter(sink, probe_timeout="1h", interval="100ms", exec=[
        f"sleep 600 & echo $! >{pid_file}.new; mv {pid_file}.new {pid_file}; wait", "echo quick 1"])
    for _ in range(3):
        sink.until(lambda samples: samples.value("quick"), "the other relay")
    wait_for(pid_file.exists)
    assert reporter.stop() == 0
    cmdline = Path(f"/proc/{int(pid_file.read_text())}/cmdline")
    wait_for(lambda: not os.access(cmdline, os.R_OK) or subprocess.run(
        ["grep", "-qs", "sleep", cmdline]).returncode, "the command's child to end")


def test_a_probe_that_times_out_is_down_and_its_series_go_stale(world, sink):
    flag = world.folder / "hang"
    world.reporter(sink, probe_timeout="500ms", exec=f"test -e {flag} && sleep 600; echo app 1")
    sink.until(lambda samples: samples.value("app"), "the relayed sample")
    flag.touch()
    down = sink.until(lambda samples: '# STALE app{host="test-host"}' in samples.text, "a marker")
    assert down.value("app") is None
    sink.until(lambda samples: samples.value("reporter_probe_up") == 0, "the probe to be down")
    assert sink.next().value("reporter_probe_failures_total") >= 1


def test_commands_get_no_capability_and_no_setting():
    samples = once("--exec", r"sed -n 's/^\(Cap[IPEA]..\):\s*0*\(.\)$/\1 \2/p' /proc/self/status;"
                             "echo settings $(env | grep -c ^TIDEMARK_)",
                   env={"TIDEMARK_HOST": "h"})
    names = ("CapInh", "CapPrm", "CapEff", "CapAmb", "settings")
    assert [samples.value(name) for name in names] == [0] * len(names)


@pytest.fixture
def node(world):
    """A node without epmd, in which rex idles on garbage and another process on its mailbox."""
    port = free_port()
    (world.folder / ".erlang.cookie").write_text(COOKIE)
    (world.folder / ".erlang.cookie").chmod(0o400)
    code = """
        sys:replace_state(rex, fun(State) -> length(lists:seq(1, 2000000)), State end),
        Slow = spawn(fun() -> receive never -> ok end end),
        register(list_to_atom([1087, $", $;]), Slow),
        [Slow ! N || N <- lists:seq(1, 5000)],
        register(ticker, spawn(fun() ->
            Kept = lists:seq(1, 50000),
            (fun Tick() -> timer:sleep(10), hd(Kept), Tick() end)() end)),
        io:format("ready~n")."""
    process = world.spawn(
        require("erl"), "-noinput", "-name", f"shop{port}@127.0.0.1", "-start_epmd", "false",
        "-erl_epmd_port", port, "-kernel", "inet_dist_use_interface", "{127,0,0,1}", "-eval", code,
        env={"HOME": world.folder})
    wait_for(lambda: "ready" in process.log(), "the node")
    process.address, process.name = f"127.0.0.1:{port}", f"shop{port}"
    return process


def test_a_real_erlang_node_is_probed_without_being_disturbed(world, sink, node):
    cookie_file = world.folder / "cookie.txt"
    cookie_file.write_text(f"\ufeff{COOKIE}\r\n")
    spy = world.folder / "bin" / "erl_call"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>"$0.log"\nexec {require("erl_call")} "$@"\n')
    spy.chmod(0o755)
    (world.folder / "tmp").mkdir()
    reporter = world.reporter(
        sink, erlang=node.address, erlang_cookie_file=cookie_file,
        env={"PATH": f"{spy.parent}:{os.environ['PATH']}", "TMPDIR": world.folder / "tmp"})
    answers = [sink.until(lambda samples: samples.value("erlang_processes"), "an answer")
               for _ in range(4)]
    first, last = answers[1], answers[-1]

    assert last.value("erlang_info", node=f"{node.name}@127.0.0.1", pid=node.pid) == 1
    assert last.value("program_processes", program=node.name) == 1
    assert last.value("erlang_process_messages", process='\u043f";') == 5000
    assert 30 * MIB < last.value("erlang_process_memory_bytes", process="rex") < last.value(
        "erlang_memory_bytes", kind="total")

    def rise(name, **labels):
        return last.value(name, **labels) - first.value(name, **labels)

    assert rise("erlang_process_reductions_total", process="rex") == 0
    assert rise("erlang_process_reductions_total", process="ticker") > 0
    assert rise("erlang_memory_bytes", kind="atom") == 0
    assert reporter.stop() == 0
    assert COOKIE not in spy.with_suffix(".log").read_text()
    assert not list((world.folder / "tmp").iterdir())

    cookie_file.write_text("wrong")
    assert once("--erlang", node.address, "--erlang-cookie-file", cookie_file).value(
        "reporter_probe_up") == 0


def probe_pool(folder, collector_ads, slot_ads):
    command = folder / "condor_status"
    command.write_text(f'#!/bin/sh\ncase "$*" in *-collector*) cat {collector_ads};; '
                       f"*) cat {slot_ads};; esac\n")
    command.chmod(0o755)
    return once("--htcondor", "cm:9618", env={"PATH": f"{folder}:{os.environ['PATH']}"})


def test_a_top_level_collector_is_told_from_those_that_report_to_it(tmp_path):
    (tmp_path / "collectors").write_text("".join(
        f'MyType = "Collector"\nStatsLastUpdateTime = {updated}\nUpdatesTotal_Start = {updates}\n\n'
        for updated, updates in [(100, 1), (900, 151788), (800, 2)]))
    (tmp_path / "slots").write_text('SlotType = "Static"\n\n' * 2 + 'SlotType = "Dynamic"\n')
    samples = probe_pool(tmp_path, tmp_path / "collectors", tmp_path / "slots")
    assert samples.value("updates_total", pool="cm:9618", type="Start") == 151788
    assert {labels["kind"]: count for labels, count in samples.find("htcondor_slots")} == {
        "static": 2, "partitionable": 0, "dynamic": 1}


def test_real_output_of_condor_status_is_read(tmp_path):
    ads = shared("samples/htcondor")
    samples = probe_pool(tmp_path, ads / "collector-storm-t1-23.9.6.long", ads / "any-23.9.6.long")
    assert samples.value("updates_total", daemon="condor_collector") == 3034
    assert samples.value("updates_total", type="Slot") == 3007
    assert samples.value("htcondor_slots", kind="dynamic") == 4
    assert samples.value("htcondor_query_workers") == 0
