"""The five incidents and their healthy twins, as real processes that the real reporter reads.

They move on only when told to. Each step is sampled once and stamped as one minute, so the
recording is the same on a loaded machine, and a collector judges it with its default windows.
"""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import STALE, World, free_port, now_ms, parse_text, require, run, wait_for
from harness.backfill import MIB, MINUTE, after_passes, backfill

SOURCES = Path(__file__).parent / "incidents"
ADDRESS_LIMIT = 300 * MIB
MINUTES = 90
LEAK_A_MINUTE = 512 * 1024
PAGES_COPIED_A_MINUTE = 200


def cpu_ticks(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


class Stage:
    def __init__(self, world):
        self.world = world
        self.binary = world.folder / "stage"
        subprocess.run([require("gcc"), "-D_GNU_SOURCE", "-O1", "-o", self.binary,
                        SOURCES / "stage.c"], check=True)
        self.proc, self.no_processes, self.textfiles = folders = [
            world.folder / name for name in ("proc", "no-processes", "textfiles")]
        for folder in folders:
            folder.mkdir()
        for entry in Path("/proc").glob("[!0-9]*"):
            for folder in self.proc, self.no_processes:
                (folder / entry.name).symlink_to(entry)
        self.stepped, self.busy, self.frames = [], [], []
        self.relays = "--textfile", self.textfiles, *self.start_erlang()
        wait_for(lambda: 3 == sum(
            name == "tidemark_erlang_process_memory_bytes" and value > 4e7
            for name, _, value in self.sample(*self.relays, proc=self.no_processes)), "Erlang")

    def start_erlang(self):
        home, port = self.world.folder, free_port()
        cookie = home / ".erlang.cookie"
        cookie.write_text(os.urandom(16).hex())
        cookie.chmod(0o400)
        subprocess.run([require("erlc"), "-o", home, SOURCES / "hoarder.erl"], check=True)
        self.world.spawn(
            require("erl"), "-noinput", "-name", "app@127.0.0.1", "-start_epmd", "false",
            "-erl_epmd_port", port, "-kernel", "inet_dist_use_interface", "{127,0,0,1}",
            "+S", "1", "+sbwt", "none", "-run", "hoarder", "main", env={"HOME": home})
        return "--erlang", f"127.0.0.1:{port}", "--erlang-cookie-file", cookie

    def start(self, name, *arguments, version="1.0.0", is_busy=False):
        """Runs stage.c under a name, from a folder whose name gives the version."""
        path = self.world.folder / f"release-{version}" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            shutil.copy(self.binary, path)
        prefix = ["prlimit", f"--as={ADDRESS_LIMIT}"] if is_busy else []
        process = self.world.spawn(*prefix, path, *arguments, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, bufsize=0)
        assert process.popen.stdout.read(1)
        if is_busy:
            process.signal(signal.SIGSTOP)
            process.popen.stdin.write(b".")
        (self.busy if is_busy else self.stepped).append(process)
        for entry in Path("/proc").glob("[0-9]*") if "fork" in arguments else []:
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(int(entry.name)) == process.pid != int(entry.name):
                    (self.proc / entry.name).symlink_to(entry)
        (self.proc / str(process.pid)).symlink_to(f"/proc/{process.pid}")
        return process

    def end(self, process):
        self.stepped.remove(process)
        (self.proc / str(process.pid)).unlink()
        process.kill()

    def sample(self, *flags, proc):
        return parse_text(run("tidemark-reporter", "--once", "--host", "stage",
                              "--proc-root", proc, *flags).stdout)

    def pass_a_minute(self):
        """With two daemons: one whose slots start to flood it, and one that is always busy."""
        minute = len(self.frames)
        rates = {("stormy", "Slot"): 2 * minute + 133 * max(minute - 70, 0),
                 ("stormy", "Schedd"): 15 * minute, ("busy", "Slot"): 500 * minute}
        (self.textfiles / "updates.prom").write_text("".join(
            f'tidemark_updates_total{{daemon="{daemon}",type="{kind}"}} {count * MINUTE}\n'
            for (daemon, kind), count in rates.items()))
        for process in self.stepped:
            process.popen.stdin.write(b".")
        assert all(process.popen.stdout.read(1) for process in self.stepped)
        # What burns a core runs only while it is looked at, so as not to starve other tests.
        relayed = self.sample(*self.relays, proc=self.no_processes)
        before = [cpu_ticks(process) for process in self.busy]
        for process in self.busy:
            process.signal(signal.SIGCONT)
        self.frames.append(relayed + self.sample(proc=self.proc))
        wait_for(lambda: minute % 4 or all(cpu_ticks(process) > ticks for process, ticks
                                           in zip(self.busy, before)), "CPU", interval=0.005)
        for process in self.busy:
            process.signal(signal.SIGSTOP)


def as_series(frames):
    """One frame a minute, up to now. CPU time is stretched with the clock, and a start time
    becomes that of the first frame to show it."""
    series, starts, first_ms = {}, {}, now_ms() - (len(frames) - 1) * 60_000
    for minute, frame in enumerate(frames):
        time, seen = first_ms + minute * 60_000, set()
        for name, labels, value in frame:
            if name.startswith(("tidemark_reporter_", "tidemark_host_", "tidemark_cgroup_")):
                continue
            if name.endswith("_start_time_seconds"):
                value = starts.setdefault(value, time / 1000 - 1)
            seen.add(key := (("__name__", name), *labels.items()))
            series.setdefault(key, []).append((time, value * (60 if "_cpu_" in name else 1)))
        for key, samples in series.items():
            if key not in seen and samples[-1][1] is not STALE:
                samples.append((time, STALE))
    return [(dict(key), samples) for key, samples in series.items()]


def record(stage):
    stage.start("tm-leaker", "grow", LEAK_A_MINUTE, 1000)
    stage.start("tm-warms-up", "grow", MIB, 20)
    stage.start("tm-sawtooth", "sawtooth")
    stage.start("tm-step", "step")
    stage.start("tm-forker", "fork", PAGES_COPIED_A_MINUTE)
    stage.start("tm-readers", "fork", 0)
    old = [stage.start(name, "hold", 1184)
           for name in ("tm-shadow", "tm-same", "tm-pool") for _ in range(4)]
    bots = []
    for minute in range(MINUTES):
        if minute % 10 == 5:
            stage.start("tm-cron-job", "hold", 4)
        if minute == 40:
            for process in old[:8]:
                stage.end(process)
            for _ in range(4):
                stage.start("tm-shadow", "hold", 1964, version="2.0.0")
                stage.start("tm-same", "hold", 1184, version="2.0.0")
            for _ in range(10):
                stage.start("tm-fresh-pool", "hold", 4)
        if minute == 60:
            stage.start("tm-compute", "compute", is_busy=True)
            stage.start("tm-worker", "work", is_busy=True)
        if minute in range(55, 80, 5):
            bots.append(stage.start("tm-bot", "spin", is_busy=True).pid)
        stage.pass_a_minute()
    return bots


class Recording:
    def __init__(self, frames, bots, collector):
        self.frames, self.bots, self.collector = frames, bots, collector
        backfill(collector, as_series(frames))
        self.findings = after_passes(collector)

    def finding(self, kind, **labels):
        finding, = [finding for finding in self.findings
                    if finding["kind"] == kind and labels.items() <= finding["labels"].items()]
        return finding


@pytest.fixture(scope="module")
def recording(module_world, tmp_path_factory):
    with contextlib.closing(World(tmp_path_factory.mktemp("stage"))) as world:
        stage = Stage(world)
        bots = record(stage)
    return Recording(stage.frames, bots, module_world.collector(detect_interval="200ms"))


def test_bots_stuck_at_their_limit_are_named_with_pids_and_limit(recording):
    finding = recording.finding("spinning_at_limit", program="tm-bot")
    assert sorted(finding["evidence"]["pids"]) == sorted(recording.bots)
    assert finding["evidence"]["limit_bytes"] == ADDRESS_LIMIT
    assert "pid" not in finding["labels"] and "likely" in finding["summary"]


@pytest.mark.parametrize("program, copies", [("tm-bot", 5), ("tm-cron-job", 9)])
def test_copies_that_never_end_pile_up(recording, program, copies):
    finding = recording.finding("pile_up", program=program)
    assert "host" not in finding["labels"] and finding["evidence"]["processes"] == copies


def test_a_leak_is_given_with_its_rate_and_mapping(recording):
    evidence = recording.finding("leak", program="tm-leaker")["evidence"]
    assert evidence["bytes_per_second"] == pytest.approx(LEAK_A_MINUTE / MINUTE, rel=0.02)
    assert evidence["mapping"] == "[anon]"


def test_an_idle_erlang_process_gets_the_call_that_collects_it(recording):
    finding = recording.finding("idle_hog", process="price_cache", node="app@127.0.0.1")
    assert "erlang:garbage_collect(whereis(price_cache))." in finding["advice"]
    evidence = finding["evidence"]
    assert evidence["memory_bytes"] > 40 * MIB and 0.1 < evidence["node_share"] < 1
    assert evidence["messages"] == 0


def test_collecting_is_not_advised_for_a_long_mailbox(recording):
    finding = recording.finding("idle_hog", process="Slow reader")
    assert finding["evidence"]["messages"] == 9000
    assert "will not help" in finding["advice"] and "whereis('Slow reader')" in finding["command"]


def test_a_larger_version_is_found_after_the_old_one_has_gone(recording):
    evidence = recording.finding("version_regression", program="tm-shadow")["evidence"]
    assert (evidence["old_version"], evidence["new_version"]) == ("1.0.0", "2.0.0")
    assert evidence["new_bytes"] - evidence["old_bytes"] == pytest.approx(780 * 1024, rel=0.05)
    assert evidence["total_change_bytes"] == pytest.approx(4 * 780 * 1024, rel=0.05)
    assert evidence["mappings"][0]["mapping"] == "[anon]"


def test_an_update_storm_is_split_by_type(recording):
    evidence = recording.finding("update_storm", daemon="stormy")["evidence"]
    assert evidence["updates_per_second"] == pytest.approx(150, rel=0.02)
    assert evidence["usual_per_second"] == pytest.approx(17, rel=0.02)
    assert evidence["types"][0]["type"] == "Slot" and evidence["types"][0]["share"] > 0.85


def test_a_parent_that_writes_unshares_its_childrens_memory(recording):
    evidence = recording.finding("cow_growth", program="tm-forker")["evidence"]
    assert evidence["processes"] == 4
    assert evidence["bytes_per_second"] == pytest.approx(PAGES_COPIED_A_MINUTE * 4096 / MINUTE,
                                                         rel=0.05)


def test_alertmanager_hears_of_an_opening_and_of_its_end(world, recording):
    alertmanager = world.alertmanager()
    collector = world.collector(detect_interval="30ms", alertmanager=alertmanager.url)
    bots = [series for series in as_series(recording.frames)
            if series[0].get("program") == "tm-bot"]
    backfill(collector, bots)

    def alerts():
        return alertmanager.get("/api/v2/alerts").json()

    alert, = wait_for(alerts)
    assert alert["labels"]["alertname"] == "spinning_at_limit"
    assert alert["labels"]["severity"] == "critical"
    assert alert["generatorURL"] == f"{collector.url}/#/findings/{alert['annotations']['id']}"
    collector.write([(labels, [(now_ms(), STALE)]) for labels, _ in bots])
    wait_for(lambda: not alerts(), "the alert to end")


def test_no_twin_has_a_finding_or_ever_notified_nor_an_incident_a_wrong_one(recording):
    def named(findings):
        return {(kind, labels.get("program") or labels.get("daemon") or labels["process"])
                for finding in findings for labels in [finding["labels"]]
                for kind in finding.get("kinds", [finding["kind"]])} - {("near_limit", "tm-bot")}

    last = recording.frames[-1]
    assert {labels.get("program") for _, labels, _ in last} >= {
        "tm-warms-up", "tm-sawtooth", "tm-step", "tm-compute", "tm-worker", "tm-readers", "tm-same",
        "tm-pool", "tm-fresh-pool"}
    assert "worker" in {labels.get("process") for _, labels, _ in last}
    incidents = {
        ("leak", "tm-leaker"), ("spinning_at_limit", "tm-bot"), ("pile_up", "tm-bot"),
        ("pile_up", "tm-cron-job"), ("cow_growth", "tm-forker"), ("update_storm", "stormy"),
        ("version_regression", "tm-shadow"), ("idle_hog", "price_cache"),
        ("idle_hog", "Slow reader")}
    assert named(recording.findings) == incidents
    end = recording.findings[0]["updated_at"]
    told = named(recording.collector.api("backtest", start=end - MINUTES * MINUTE, end=end,
                                         step="3m"))
    assert ("update_storm", "stormy") in told and told <= incidents
