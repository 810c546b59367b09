"""tidemark run, on real jobs. Their growth follows the clock, so load does not bend it."""

import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import program, run, wait_for
from why_subjects import needs_reading

HERE = Path(__file__).parent


def python(step, seconds=4, pause=0):
    """A job that waits, and then takes a step 50 times a second."""
    return [sys.executable, "-c", f"""
import mmap, os, threading, time
kept = []
time.sleep({pause})
start = time.monotonic()
while (age := time.monotonic() - start) < {seconds}:
    while len(kept) < 50 * age:
        kept.append({step})
    time.sleep(0.01)
os._exit(0)
"""]


def judged(*arguments):
    result = run("tidemark", "run", "--json", *arguments, timeout=120)
    return result.returncode, json.loads(result.stderr)


@pytest.fixture(scope="module")
def jobs(module_world):
    """They mostly sleep, so they run side by side."""
    subprocess.run(["javac", "-d", module_world.folder, HERE / "Keeper.java"], check=True)
    java = ["--", "java", "-cp", module_world.folder, "-XX:+UseSerialGC", "-Xms256m", "-Xmx256m"]
    commands = {
        "shared": ["--", *python("(m := mmap.mmap(-1, 40_960), m.write(b'x' * 40_960))")],
        "descriptors": ["--", *python("os.open('/dev/null', 0)")],
        "threads": ["--min-growth", "1GiB", "--",
                    *python("threading.Thread(target=time.sleep, args=[99]).start()")],
        "warm-up": ["--warmup", "1m", "--", *python("b'x' * 40_000")],
        "pre-touched": [*java, "-XX:+AlwaysPreTouch", "Keeper", 999],
        "turnover": [*java, "-Xmn2m", "Keeper", 2],
    }
    with ThreadPoolExecutor(len(commands)) as pool:
        return {name: pool.submit(judged, "--fail-on-leak", *command)
                for name, command in commands.items()}


@pytest.mark.parametrize("job, measure, rate", [
    ("shared", "shared", 2e6),
    ("descriptors", "descriptors", 50),
    ("threads", "threads", 50),
    ("pre-touched", "heap", 2.2e6),
])
def test_any_kind_of_leak_fails_the_job(jobs, job, measure, rate):
    status, said = jobs[job].result()
    assert (status, said["verdict"], said["measures"][0]["measure"]) == (1, "leak", measure)
    assert said["measures"][0]["per_second"] == pytest.approx(rate, rel=0.25)


@needs_reading
def test_a_jvms_leaking_class_is_named(jobs):
    assert "Order" in jobs["pre-touched"].result()[1]["why"]["suspects"][0]["type"]


def test_a_jvm_whose_old_generation_fills_with_garbage_passes(jobs):
    status, said = jobs["turnover"].result()
    assert status == 0, said


def test_growth_during_the_warmup_passes(jobs):
    status, said = jobs["warm-up"].result()
    assert (status, said["shape"]) == (0, "too_short")


@needs_reading
def test_a_running_process_is_watched_and_its_site_named(world, tmp_path):
    subject = world.spawn(*python("bytearray(100_000)", 99))
    status, said = judged("--pid", subject.pid, "--for", "6s", "--fail-on-leak",
                          "--chart", tmp_path / "leak.svg")
    assert (status, said["why"]["pid"]) == (1, subject.pid)
    suspect = said["why"]["suspects"][0]
    assert "bytearray" in json.dumps(suspect).lower()
    assert "bytearray" in (tmp_path / "leak.svg").read_text().lower()
    assert subject.running


def test_a_server_is_watched_while_a_command_runs(world):
    server = world.spawn(sys.executable, "-c", "kept = b'x' * 10**8; print(1, flush=True); "
                         "import time; time.sleep(99)")
    wait_for(server.log)
    status, said = judged("--pid", server.pid, "--", "sh", "-c", "sleep 0.3; exit 3")
    assert (status, said["exit_status"]) == (3, 3) and 1e8 < said["peak_bytes"] < 1.3e8


def test_watching_ends_with_the_process_or_a_signal(world, tmp_path):
    for ended in "subject", "watcher":
        subject, samples = world.spawn("sleep", "99"), tmp_path / f"{ended}.csv"
        watcher = world.spawn(program("tidemark"), "run", "--pid", subject.pid, "-o", samples)
        status = Path(f"/proc/{watcher.pid}")
        wait_for(lambda: samples.exists() and "sigtimedwait" in (status / "wchan").read_text())
        (subject if ended == "subject" else watcher).signal(signal.SIGTERM)
        assert watcher.wait() == 0 and "peak" in watcher.log()
        assert ended == "subject" or subject.running


def test_watching_outlasts_a_hangup_under_nohup(world):
    subject = world.spawn("sleep", "99")
    watcher = world.spawn("nohup", program("tidemark"), "run", "--pid", subject.pid, "--for", "2s")
    started = time.monotonic()
    wait_for(lambda: "sigtimedwait" in Path(f"/proc/{watcher.pid}/wchan").read_text())
    watcher.signal(signal.SIGHUP)
    assert watcher.wait() == 0 and time.monotonic() - started > 1.5


def test_files_are_replaced_only_once_the_job_has_started(tmp_path):
    samples, chart = tmp_path / "a.csv", tmp_path / "a.svg"
    for path in samples, chart:
        path.write_text("earlier")
    assert run("tidemark", "run", "-o", samples, "--chart", chart, "/absent").returncode == 127
    assert samples.read_text() == chart.read_text() == "earlier"
    assert run("tidemark", "run", "-o", samples, "true").returncode == 0
    assert samples.read_text().startswith("time,bytes")
    assert run("tidemark", "run", "-o", "/dev/stdout", "true").returncode == 0


def test_a_peak_too_brief_to_sample_still_fails_max_peak():
    spike = ["--interval", "1m", "--", sys.executable, "-c", "b'x' * 10**8"]
    assert judged("--max-peak", "200MB", *spike)[0] == 0
    status, said = judged("--max-peak", "90MB", *spike)
    assert (status, said["over_max_peak"]) == (1, True)


def test_strict_fails_what_could_not_be_judged():
    assert judged("--fail-on-leak", "--", "true")[0] == 0
    assert judged("--strict", "--", "true")[0] == 1


@pytest.mark.parametrize("arguments, cause", [
    ([], "give a command"),
    (["--pid", "4194304"], "no process 4194304"),
    (["--for", "1s", "true"], "--for goes with --pid"),
    (["--chart", "/absent/a.svg", "sleep", "99"], "cannot write /absent/a.svg"),
])
def test_a_wrong_request_fails_before_anything_runs(arguments, cause):
    result = run("tidemark", "run", *arguments)
    assert result.returncode == 2 and cause in result.stderr
