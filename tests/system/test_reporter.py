"""The reporter against this machine's real processes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from reporter_sink import Samples, Script, Stepped, once, sink_fixture, unique  # noqa: F401

from harness import ROOT, program, require, run, wait_for

MIB = 1 << 20


def test_a_forked_family_shares_its_pss_until_the_parent_writes(world, sink):
    path = world.folder / unique("family")
    subprocess.run([require("cc"), "-o", path, Path(__file__).with_name("forked_family.c")],
                   check=True)
    family = Stepped(world, path.name, path)
    world.reporter(sink)
    before = sink.next()
    assert before.value("program_processes", program=family.name) == 11
    assert before.value("program_forked_processes", program=family.name) == 10
    assert before.value("program_resident_bytes", program=family.name) > 1100 * MIB
    shared = before.value("program_proportional_bytes", program=family.name)
    assert 100 * MIB < shared < 120 * MIB
    assert before.value("program_private_bytes", program=family.name) < 15 * MIB

    family.step()
    after = sink.until(lambda samples: samples.value(
        "program_proportional_bytes", program=family.name) == pytest.approx(
            shared + 50 * MIB, abs=10 * MIB), "the copies to show in PSS")
    largest = [samples.value("program_largest_anonymous_bytes", program=family.name)
               for samples in (before, after)]
    assert largest[1] == pytest.approx(largest[0], rel=0.02)


def test_growth_shows_in_the_next_sample_also_from_another_thread(world, sink):
    grower = Script(world, "grower", """
        def grow():
            kept = []
            while True:
                pause()
                kept.append(b"x" * (32 << 20))
        threading.Thread(target=grow).start()
    """)
    world.reporter(sink, interval="100ms")
    start = sink.next()
    for step in (1, 2):
        grower.step()
        samples = sink.next()
        for name in ("program_anonymous_bytes", "program_resident_bytes"):
            growth = samples.value(name, program=grower.name) - start.value(
                name, program=grower.name)
            assert growth == pytest.approx(step * 32 * MIB, rel=0.05)
    sink.until(lambda samples: samples.value(
        "mapping_private_bytes", program=grower.name, mapping="[anon]") > 64 * MIB, "the mapping")

    grower.process.kill()
    for metric in "tidemark_program_anonymous_bytes", "tidemark_mapping_private_bytes":
        marker = re.compile(f'# STALE {metric}{{.*program="{grower.name}"')
        marked = wait_for(lambda: [s for s in sink.taken() if marker.search(s.text)], metric)
        assert not marked[-1].find("program_processes", program=grower.name)


def test_a_new_process_shows_in_the_next_sample_and_its_threads_do_not(world, sink):
    world.reporter(sink, interval="100ms")
    for number in range(3):
        sink.next()
        script = Script(world, f"newcomer{number}", """
            threading.Thread(target=time.sleep, args=(600,)).start()
            pause()
        """)
        assert sink.next().value("program_processes", program=script.name) == 1


def test_a_process_whose_main_thread_ended_is_still_measured(world):
    script = Script(world, "headless", """
        import ctypes
        heap = b"x" * (32 << 20)
        threading.Thread(target=pause).start()
        ctypes.CDLL(None).pthread_exit(None)
    """)
    wait_for(lambda: ") Z " in Path(f"/proc/{script.process.pid}/stat").read_text(), "its end")
    assert once().value("program_anonymous_bytes", program=script.name) > 32 * MIB


def test_a_limit_that_is_set_later_is_found(world, sink):
    script = Script(world, "limited", """
        pause()
        resource.setrlimit(resource.RLIMIT_AS, (900 << 20, resource.RLIM_INFINITY))
        reserved = mmap.mmap(-1, 850 << 20)
        pause()
    """)
    world.reporter(sink, interval="100ms")
    sink.next()
    script.step()
    samples = sink.until(lambda samples: samples.find(
        "process_address_limit_bytes", pid=script.process.pid), "the limit")
    assert samples.value("process_address_limit_bytes", program=script.name) == 900 * MIB
    assert samples.value("process_peak_virtual_bytes", program=script.name) > 850 * MIB


def test_versions_are_build_ids_also_after_the_file_is_replaced(world):
    name = unique("a long ) name")
    for build_id in ("11112222aaaa", "33334444bbbb"):
        subprocess.run(
            [require("cc"), "-xc", "-", "-o", world.folder / "new", f"-Wl,--build-id=0x{build_id}"],
            input=b"int pause(void); int main(void) { return pause(); }", check=True)
        world.spawn((world.folder / "new").rename(world.folder / name), "--password=hunter2")
    samples = once()
    found = samples.find("program_processes", program=name)
    assert {labels["version"] for labels, _ in found} == {"11112222", "33334444"}
    assert "hunter2" not in samples.text


def test_a_go_program_has_a_version(world):
    source, path = world.folder / "main.go", world.folder / unique("gopher")
    source.write_text('package main\nimport "time"\nfunc main() { time.Sleep(time.Hour) }\n')
    subprocess.run([require("go"), "build", "-ldflags=-buildid=Ab-3_xYz9/more", "-o", path, source],
                   env=os.environ | {"GOCACHE": str(world.folder / "cache")}, check=True)
    world.spawn(path)
    [(labels, _)] = once().find("program_processes", program=path.name)
    has_gnu_id = "NT_GNU_BUILD_ID" in subprocess.check_output(["readelf", "-n", path], text=True)
    assert labels["version"] == "Ab-3_xYz" or has_gnu_id


def test_titles_that_begin_alike_are_two_programs(world):
    titles = ["payments-service-api", "payments-service-worker", "/usr/local/bin/alpha-title"]
    for title in titles:
        Stepped(world, title, require("perl"), "-e", f'$0 = "{title} 7"; $| = 1; print "\\n"; <>')
    samples = once()
    for title in titles:
        assert samples.value("program_processes", program=Path(title).name) == 1


def test_a_mount_that_stops_answering_stops_no_sample_and_renames_nothing(world, sink):
    apart = ["unshare", "--map-root-user", "--mount-proc", "--pid", "--kill-child"]
    if subprocess.run([*apart, "sh", "-c", ": <>/dev/fuse"], capture_output=True).returncode:
        pytest.skip("this user cannot mount FUSE")
    host = Stepped(world, "host", *apart, sys.executable, Path(__file__).parent / "dying_mount.py",
                   world.folder, program("tidemark-reporter"), "--collector", sink.url,
                   "--interval=100ms", "--spool", world.folder / "spool")

    def versions(samples, name):
        return {labels.get("version"): count
                for labels, count in samples.find("program_processes", program=name) if count}

    assert versions(sink.next(), "remote") == {None: 12}
    host.step()
    [version] = versions(sink.until(lambda samples: versions(samples, "local"), "it"), "local")
    assert version and host.process.log().count("does not answer") == 2

    host.step()
    sink.until(lambda samples: versions(samples, "remote") == {version: 12}
               and samples.value("program_processes", program="job") == 12, "the whole names")
    host.step()
    wait_for(lambda: host.process.log().count("does not answer") == 3, "the second outage")
    for _ in range(26):
        assert versions(sink.next(), "remote") == {version: 12}
    host.process.kill()


@pytest.mark.parametrize("name", ["namespace", "unit", "runtime", "run", "kind"])
def test_a_label_that_has_a_meaning_of_its_own_is_kept_apart(name):
    result = run("tidemark-reporter", "--once", "--label", f"{name}=prod")
    samples = Samples(result.stdout)
    assert samples.find("program_processes", **{f"host_{name}": "prod"})
    assert not samples.find("program_processes", **{name: "prod"})
    assert "exported_" not in samples.text and f"host_{name}" in result.stderr


def test_a_rule_in_the_config_names_a_program(world):
    sleeper = shutil.copy(require("sleep"), world.folder / unique("sleeper"))
    world.spawn(sleeper, "612")
    config = world.folder / "reporter.ini"
    config.write_bytes("\ufefflabel = rack=r7\r\n[program shop]\r\n"
                       f"cmdline = {sleeper.name} ([0-9]+)$\r\nversion = v$1\r\n".encode())
    assert once("--config", config).value(
        "program_processes", program="shop", version="v612", rack="r7") == 1


def unprivileged(*arguments):
    """Runs the reporter as a user who is not root, from wherever it lies."""
    ids = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with open(program("tidemark-reporter"), "rb") as binary:
        return subprocess.run(
            [f"/proc/self/fd/{binary.fileno()}", *arguments], pass_fds=[binary.fileno()], cwd="/",
            capture_output=True, text=True, timeout=60, **ids)


def test_unprivileged_it_reports_what_it_can_and_says_how_to_get_the_rest(world, sink):
    script = Script(world, "private", """
        import ctypes
        PR_SET_DUMPABLE = 4
        ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0)
        heap = b"x" * (32 << 20)
        pause()
    """)
    samples = Samples(unprivileged("--once").stdout)
    assert samples.value("program_anonymous_bytes", program=script.name) > 32 * MIB
    assert samples.value("program_proportional_bytes", program=script.name) is None
    assert samples.value("reporter_unreadable_processes") >= 1

    check = unprivileged("--check", "--collector", sink.url)
    assert check.returncode == 0 and "CAP_SYS_PTRACE" in check.stdout


def test_it_survives_failed_allocations(world, sink):
    library, flag = world.folder / "failing_malloc.so", world.folder / "fail"
    subprocess.run([require("cc"), "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("failing_malloc.c")], check=True)
    script = Script(world, "steady", "pause()")
    reporter = world.reporter(sink, interval="100ms", exec="echo relayed 1",
                              env={"LD_PRELOAD": library, "FAILING_MALLOC_FLAG": flag})
    sink.next()
    for _ in range(5):
        failed = sink.next().value("reporter_failed_passes_total")
        skipped = reporter.log().count("a sample was skipped")
        flag.touch()
        wait_for(lambda: reporter.log().count("a sample was skipped") > skipped, "a failure")
        flag.unlink()
        assert sink.next().value("reporter_failed_passes_total") > failed
    assert {samples.value("program_processes", program=script.name)
            for samples in sink.taken()} == {1}


def test_promtool_accepts_what_it_prints():
    result = subprocess.run([require("promtool"), "check", "metrics"], input=once().text,
                            capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_series_reference_is_current():
    assert run("tidemark-reporter", "--list-series").stdout == (ROOT / "docs/series.md").read_text()


def test_it_links_no_library_of_the_collectors():
    needed = subprocess.run([require("readelf"), "-d", program("tidemark-reporter")],
                            capture_output=True, text=True, check=True).stdout
    assert "libcurl" in needed
    assert not [name for name in ("sqlite", "microhttpd", "pcre", "jansson") if name in needed]


@pytest.mark.parametrize("flag, value", [
    ("--interval", "99ms"), ("--label", "rack"), ("--label", "program=x"), ("--host", "a\nb"),
    ("--erlang", "-q"), ("--htcondor", "-help"), ("--proc-root", "/nonexistent"),
])
def test_a_wrong_value_is_named_in_one_line(flag, value):
    result = run("tidemark-reporter", "--once", f"{flag}={value}")
    assert result.returncode == 2
    assert flag in result.stderr and result.stderr.count("\n") == 1
