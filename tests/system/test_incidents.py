"""The five incidents and their healthy twins, as live processes under a live reporter.

They all run at once against one collector, so that the file takes as long as the slowest.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import free_port, require, wait_for

SOURCES = Path(__file__).parent / "incidents"
MIB = 1 << 20
ADDRESS_LIMIT = 300 * MIB
DETECT_AFTER_S = 5
LEAK_RATE = 20 * 100 * 1024


class Stage:
    def __init__(self, world):
        self.world = world
        self.stopped = threading.Event()
        self.binary = world.folder / "stage"
        subprocess.run([require("gcc"), "-D_GNU_SOURCE", "-O1", "-o", self.binary,
                        SOURCES / "stage.c"], check=True)
        self.alertmanager = world.alertmanager()
        self.collector = world.collector(
            detect_interval="500ms", detect_after=f"{DETECT_AFTER_S}s", min_interval=0,
            alertmanager=self.alertmanager.url)
        self.textfiles = world.folder / "textfiles"
        self.textfiles.mkdir()
        world.reporter(self.collector, textfile=self.textfiles, **self.start_erlang())
        wait_for(lambda: self.collector.api("hosts"), "the first report")
        self.started = time.monotonic()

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
        return {"erlang": f"127.0.0.1:{port}", "erlang_cookie_file": cookie}

    def start(self, name, *arguments, version="1.0.0", limited=False):
        """Runs stage.c under a name, from a folder whose name gives the version."""
        path = self.world.folder / f"release-{version}" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            shutil.copy(self.binary, path)
        # What burns a core must not starve the tests that run beside this one.
        prefix = ["nice", "-n", 10, "prlimit", f"--as={ADDRESS_LIMIT}"] if limited else []
        return self.world.spawn(*prefix, path, *arguments)

    def count_updates(self):
        """Two daemons: one whose slots start to flood it, and one that is always busy."""
        while not self.stopped.wait(0.05):
            elapsed = time.monotonic() - self.started
            counts = {("stormy", "Slot"): 2 * elapsed + 133 * max(elapsed - 10, 0),
                      ("stormy", "Schedd"): 15 * elapsed, ("busy", "Slot"): 500 * elapsed}
            draft = self.textfiles / "draft"
            draft.write_text("".join(
                f'tidemark_updates_total{{daemon="{daemon}",type="{kind}"}} {int(count)}\n'
                for (daemon, kind), count in counts.items()))
            draft.rename(self.textfiles / "updates.prom")

    def findings(self, selector, state="open"):
        return self.collector.api("findings", match=selector, state=state)

    def finding(self, selector, ready=lambda finding: True):
        found = wait_for(lambda: list(filter(ready, self.findings(selector))), selector)
        assert len(found) == 1
        return found[0]


@pytest.fixture(scope="module", autouse=True)
def whole_machine():
    """A reporter sees every process, so a second run of this file waits for the first."""
    with socket.socket(socket.AF_UNIX) as claim:
        def is_free():
            with contextlib.suppress(OSError):
                claim.bind("\0tidemark-test-incidents")
                return True

        wait_for(is_free, "another run to end", timeout=300)
        yield


@pytest.fixture(scope="module")
def stage(module_world):
    stage = Stage(module_world)
    counter = threading.Thread(target=stage.count_updates)
    counter.start()
    try:
        stage.leaker = stage.start("tm-leaker", "grow", LEAK_RATE, 110)
        stage.start("tm-warms-up", "grow", 10 * MIB, 1)
        stage.start("tm-sawtooth", "sawtooth")
        stage.start("tm-step", "step")
        stage.start("tm-compute", "compute", limited=True)
        stage.start("tm-worker", "work", limited=True)
        stage.start("tm-forker", "fork", 1500)
        stage.start("tm-readers", "fork", 0)
        old = [stage.start(name, "hold", 1184)
               for name in ("tm-shadow", "tm-same", "tm-pool") for _ in range(4)]
        stage.bots = []
        for _ in range(8):
            stage.bots.append(stage.start("tm-bot", "spin", limited=True))
            stage.start("tm-cron-job", "hold", 4)
            time.sleep(0.9)
        for process in old[:8]:
            process.kill()
        for _ in range(4):
            stage.start("tm-shadow", "hold", 1964, version="2.0.0")
            stage.start("tm-same", "hold", 1184, version="2.0.0")
        for _ in range(20):
            stage.start("tm-fresh-pool", "hold", 4)
        yield stage
    finally:
        stage.stopped.set()
        counter.join()


def ever(stage, selector):
    """Findings that come and go, such as a pile that has stopped growing."""
    return wait_for(lambda: stage.findings(selector, state="all"), selector)[0]


def test_bots_stuck_at_their_limit_are_named_with_pids_and_limit(stage):
    pids = sorted(bot.pid for bot in stage.bots)
    finding = stage.finding('spinning_at_limit{program="tm-bot"}',
                            lambda finding: sorted(finding["evidence"]["pids"]) == pids)
    assert finding["evidence"]["limit_bytes"] == ADDRESS_LIMIT
    assert "pid" not in finding["labels"] and "likely" in finding["summary"]
    for bot in stage.bots[1:]:
        bot.kill()


@pytest.mark.parametrize("program", ["tm-bot", "tm-cron-job"])
def test_copies_that_never_end_pile_up(stage, program):
    finding = ever(stage, f'pile_up{{program="{program}"}}')
    assert set(finding["labels"]) == {"user", "program"}
    assert finding["evidence"]["processes"] >= 4


def test_a_leak_is_given_with_its_rate_time_left_and_mapping(stage):
    finding = stage.finding('leak{program="tm-leaker"}', lambda f: "mapping" in f["evidence"])
    evidence = finding["evidence"]
    # A loaded machine stretches the leaker's sleeps.
    assert 0.5 * LEAK_RATE < evidence["bytes_per_second"] < 1.1 * LEAK_RATE
    assert evidence["seconds_to_limit"] > 0 and evidence["mapping"] == "[anon]"
    assert finding["since"] < time.time() - DETECT_AFTER_S / 2


def test_an_idle_erlang_process_gets_the_call_that_collects_it(stage):
    finding = stage.finding('idle_hog{process="price_cache"}')
    assert "erlang:garbage_collect(whereis(price_cache))." in finding["advice"]
    assert finding["labels"]["node"] == "app@127.0.0.1"
    evidence = finding["evidence"]
    assert evidence["memory_bytes"] > 40 * MIB and 0.1 < evidence["node_share"] < 1
    assert evidence["messages"] == 0


def test_collecting_is_not_advised_for_a_long_mailbox(stage):
    finding = stage.finding('idle_hog{process="Slow reader"}')
    assert finding["evidence"]["messages"] == 9000
    assert "will not help" in finding["advice"] and "whereis('Slow reader')" in finding["command"]


def test_a_larger_version_is_found_after_the_old_one_has_gone(stage):
    evidence = stage.finding('version_regression{program="tm-shadow"}')["evidence"]
    assert (evidence["old_version"], evidence["new_version"]) == ("1.0.0", "2.0.0")
    assert evidence["new_bytes"] - evidence["old_bytes"] == pytest.approx(780 * 1024, rel=0.1)
    assert evidence["total_change_bytes"] == pytest.approx(4 * 780 * 1024, rel=0.1)
    assert evidence["mappings"][0]["mapping"] == "[anon]"


def test_an_update_storm_is_split_by_type(stage):
    def is_steady(finding):
        return (finding["evidence"]["types"][0]["share"] > 0.85
                and finding["evidence"]["updates_per_second"] == pytest.approx(150, rel=0.3))

    evidence = stage.finding('update_storm{daemon="stormy"}', is_steady)["evidence"]
    assert evidence["usual_per_second"] == pytest.approx(17, rel=0.3)
    assert evidence["types"][0]["type"] == "Slot"


def test_a_parent_that_writes_unshares_its_readers_memory(stage):
    evidence = ever(stage, 'cow_growth{program="tm-forker"}')["evidence"]
    assert evidence["processes"] == 4
    assert 0.3 * 1500 * 4096 < evidence["bytes_per_second"] < 1.5 * 1500 * 4096


def test_alertmanager_hears_of_an_opening_and_of_its_end(stage):
    def alerts():
        return [alert for alert in stage.alertmanager.get("/api/v2/alerts").json()
                if alert["labels"].get("program") == "tm-bot"]

    wait_for(lambda: [a["labels"]["severity"] for a in alerts()] == ["critical"], "one alert")
    alert, = alerts()
    assert alert["labels"]["alertname"] == "spinning_at_limit"
    assert alert["generatorURL"] == f"{stage.collector.url}/#/findings/{alert['annotations']['id']}"
    for bot in stage.bots:
        bot.kill()
    wait_for(lambda: not alerts(), "the alert to end")


def test_no_twin_ever_had_a_finding_nor_an_incident_a_wrong_one(stage):
    time.sleep(max(stage.started + 5 * DETECT_AFTER_S - time.monotonic(), 0))
    watched = {series["metric"]["program"] for series in stage.collector.query(
        'tidemark_program_processes{program=~"tm-.+"}')}
    assert watched >= {"tm-warms-up", "tm-sawtooth", "tm-step", "tm-compute", "tm-worker",
                       "tm-readers", "tm-same", "tm-pool", "tm-fresh-pool"}
    assert stage.collector.query('tidemark_erlang_process_memory_bytes{process="worker"} > 4e7')

    found = stage.findings(['{program=~"tm-.+"}', '{daemon!=""}', '{process!=""}'], state="all")
    named = {(finding["kind"], labels.get("program") or labels.get("daemon") or labels["process"])
             for finding in found for labels in [finding["labels"]]}
    assert named - {("near_limit", "tm-bot")} == {
        ("leak", "tm-leaker"), ("spinning_at_limit", "tm-bot"), ("pile_up", "tm-bot"),
        ("pile_up", "tm-cron-job"), ("cow_growth", "tm-forker"), ("update_storm", "stormy"),
        ("version_regression", "tm-shadow"), ("idle_hog", "price_cache"),
        ("idle_hog", "Slow reader")}
