"""`tidemark why` on live programs. Most are examined at once, since each takes seconds."""

import concurrent.futures
import contextlib
import functools
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import program, require, run, wait_for
from why_subjects import (
    SOURCES, build_subject, examine, functions, needs_breakpoints, needs_reading, start)

pytestmark = needs_reading


@pytest.fixture(scope="module")
def binary(module_world):
    return build_subject(module_world.folder)


def may_unshare():
    command = ["unshare", "--user", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none",
               "/mnt"]
    return subprocess.run(command, capture_output=True).returncode == 0


def until(verdict, pid, *arguments):
    """A starved machine may need a longer look. A wrong answer is never given a second chance."""
    for duration in ("4s", "10s", "30s"):
        answer = examine(pid, *arguments, duration=duration)
        for suspect in answer["suspects"]:
            assert suspect["confidence"] == "likely" or "busy" not in json.dumps(suspect).lower()
        named = re.search("leak|Forgotten|Stale|stripped", json.dumps(answer["suspects"]))
        if answer["verdict"] == verdict and (named or verdict == "no_growth"):
            break
    return answer


@pytest.fixture(scope="module")
def answers(module_world, binary):
    world, folder = module_world, module_world.folder
    stripped, deleted = folder / "stripped", shutil.copy(binary, folder / "deleted")
    subprocess.run([require("strip"), "-o", stripped, binary], check=True)
    subprocess.run([require("go"), "build", "-o", folder / "go-subject", SOURCES / "subject.go"],
                   env=os.environ | {"GOCACHE": str(folder / "cache"), "CGO_ENABLED": "0"},
                   check=True)
    subjects = {mode: start(world, binary, mode)
                for mode in ("leak", "healthy", "cache", "threads", "headless", "mappings")} | {
        "jemalloc": start(world, binary, "leak", env={"LD_PRELOAD": "libjemalloc.so.2"}),
        "stripped": start(world, stripped, "leak"),
        "deleted": start(world, deleted, "leak"),
        "python": start(world, "/usr/bin/python3", SOURCES / "subject.py"),
        "go": start(world, folder / "go-subject"),
        "jvm": start(world, require("java"), "-Xmx64m", "-Xmn4m", "-XX:TieredStopAtLevel=1",
                     SOURCES / "Subject.java"),
    }
    os.unlink(deleted)
    if may_unshare():
        subjects["container"] = start(
            world, "unshare", "--user", "--map-root-user", "--mount", "sh", "-c",
            'mount -t tmpfs none /mnt && cp "$0" /mnt/app && exec /mnt/app leak', binary)
    verdicts = {"healthy": "no_growth", "jvm": "candidates", "cache": "candidates"}
    if needs_breakpoints.args[0]:
        subjects = {name: subjects[name] for name in ("healthy", "python", "go", "jvm")}
    with concurrent.futures.ThreadPoolExecutor(len(subjects)) as pool:
        asked = {name: pool.submit(until, verdicts.get(name, "found"), subject.pid, "--pprof",
                                   folder / f"{name}.pprof") for name, subject in subjects.items()}
        concurrent.futures.wait([asked["jvm"]])
        asked["jvm-exact"] = pool.submit(until, "found", subjects["jvm"].pid, "--exact")
    for subject in subjects.values():
        assert subject.running
        subject.kill()
    return asked


def first_suspect(answers, name):
    return answers[name].result()["suspects"][0]


@needs_breakpoints
@pytest.mark.parametrize(
    "name", ["leak", "threads", "headless", "jemalloc", "deleted", "container"])
def test_the_leak_is_told_from_a_busier_site_of_the_same_size(answers, name):
    if name not in answers:
        pytest.skip("the kernel refuses a mount namespace")
    suspect = first_suspect(answers, name)
    assert functions(suspect)[:2] == ["shared_wrapper", "leak_session"]
    assert suspect["confidence"] == "confirmed"
    assert suspect["block_bytes"] == (712 if name == "jemalloc" else 720)

    frame = suspect["stack"][1]
    line = (SOURCES / "subject.c").read_text().splitlines()[frame["line"] - 1]
    assert frame["file"].endswith("subject.c") and "shared_wrapper(BLOCK_BYTES)" in line


@needs_breakpoints
def test_a_cache_whose_entries_outlive_the_watch_is_a_rival_and_not_confirmed(answers):
    suspects = answers["cache"].result()["suspects"]
    assert {(functions(suspect)[1], suspect["confidence"]) for suspect in suspects} == {
        ("leak_session", "likely"), ("busy_fill", "likely")}


@needs_breakpoints
def test_a_leak_of_mappings_is_confirmed(answers):
    suspect = first_suspect(answers, "mappings")
    assert (functions(suspect)[0], suspect["confidence"]) == ("leak_segment", "confirmed")


@needs_breakpoints
def test_a_stripped_program_gives_offsets_that_addr2line_can_name(answers, binary):
    frame = first_suspect(answers, "stripped")["stack"][1]
    assert frame["module"] == "stripped" and "function" not in frame
    assert frame["build_id"] in subprocess.check_output(["readelf", "-n", binary], text=True)
    named = subprocess.check_output(["addr2line", "-fe", binary, hex(frame["offset"])], text=True)
    assert named.startswith("leak_session\n")


def test_a_healthy_program_has_no_growth(answers):
    answer = answers["healthy"].result()
    assert (answer["verdict"], answer["suspects"]) == ("no_growth", [])


@pytest.mark.parametrize("name, type_name, confidence", [
    ("python", "ForgottenSession", "confirmed"),
    ("jvm", "Subject$StaleListener", "likely"),
    ("jvm-exact", "Subject$StaleListener", "confirmed")])
def test_a_class_is_credited_with_the_bytes_that_it_holds(answers, name, type_name, confidence):
    suspect = first_suspect(answers, name)
    assert (suspect["type"], suspect["confidence"]) == (type_name, confidence)
    assert suspect["share"] > 0.7


def test_go_names_the_function_in_a_profile_that_pprof_opens(answers, module_world):
    assert functions(first_suspect(answers, "go"))[0] == "main.leakPayload"
    top = subprocess.check_output(
        [require("go"), "tool", "pprof", "-top", "-lines", module_world.folder / "go.pprof"],
        text=True)
    assert re.search(r"100% .* main\.leakPayload .*subject\.go:\d+", top)


def test_nothing_of_the_memorys_contents_leaves(answers, module_world):
    """Each subject keeps the password in its leaked blocks, and the C one on its stack too."""
    said = [json.dumps(answer.result()).encode() for answer in answers.values()]
    said += [gzip.decompress(path.read_bytes()) for path in module_world.folder.glob("*.pprof")]
    assert len(said) >= 9
    assert not [text for text in said if b"PASSWORD" in text]


def test_it_makes_no_system_call_that_could_change_the_process(world, binary):
    subject, trace = start(world, binary, "leak"), world.folder / "trace"
    subprocess.run([require("strace"), "-fyo", trace, program("tidemark"), "why", str(subject.pid),
                    "--for", "1s"], env={"DEBUGINFOD_URLS": "http://127.0.0.1:1"},
                   capture_output=True)
    calls = trace.read_text()
    if "ptrace(PTRACE_TRACEME" in calls or not calls:
        pytest.skip("this container forbids strace")
    assert f"</proc/{subject.pid}/mem>" in calls
    assert not re.findall(r" (ptrace|process_vm_writev|process_madvise|t?g?kill|pidfd_\w+|"
                          r"prlimit64\([1-9]\d*|socket|connect|bpf)[(,]", calls)
    written = re.findall(r'open\w*\(.*"(.*)".*O_(?:WRONLY|RDWR)', calls)
    assert written == ["/proc/self/oom_score_adj"]


def test_a_forked_process_keeps_sharing_its_pages(world, binary):
    subject = start(world, binary, "forked")
    assert "census" in examine(subject.pid, duration="1s")["methods"]
    rollup = Path(f"/proc/{subject.pid}/smaps_rollup").read_text()
    assert int(re.search(r"Private_Dirty: +(\d+) kB", rollup)[1]) < 1000  # of 14,000


def test_it_brings_in_no_page_of_the_heap(world, binary):
    subject = start(world, binary, "untouched")

    def pages():
        maps = Path(f"/proc/{subject.pid}/maps").read_text()
        first, end = (int(address, 16) // os.sysconf("SC_PAGESIZE")
                      for address in re.search(r"(\w+)-(\w+) .*\[heap]", maps).groups())
        with open(f"/proc/{subject.pid}/pagemap", "rb", buffering=0) as pagemap:
            entries = os.pread(pagemap.fileno(), (end - first) * 8, first * 8)
        return sum(entry >> 63 for entry in memoryview(entries).cast("Q"))

    before = pages()
    assert "census" in examine(subject.pid, duration="1s")["methods"]
    assert pages() == before


def test_a_vast_reservation_is_not_walked(world):
    no_reserve = 0x4000
    subject = start(world, "/usr/bin/python3", "-uc", "import mmap, time; "
                    f"kept = mmap.mmap(-1, 32 << 40, flags=mmap.MAP_PRIVATE | {no_reserve}); "
                    "print('ready'); time.sleep(600)")
    assert examine(subject.pid, duration="1s")["watched_seconds"] < 5


@needs_breakpoints
def test_a_leak_is_still_named_while_memory_goes_to_swap(world, binary):
    """A made-up status stands for swap, which a test must not switch on."""
    if os.geteuid() != 0 or not may_unshare():
        pytest.skip("only root can mount over another process's status")
    subject, status = start(world, binary, "leak"), world.folder / "status"
    status.touch()
    with concurrent.futures.ThreadPoolExecutor() as pool, status.open("r+") as file:
        def swap_out():
            real = Path(f"/proc/{subject.pid}/status").read_text()
            kib = int(re.search(r"RssAnon:\s+(\d+)", real)[1])
            text = f"RssAnon: 0 kB\nRssShmem: 0 kB\nVmSwap: {kib:9} kB\n"
            os.pwrite(file.fileno(), text.encode(), 0)

        swap_out()
        output = pool.submit(subprocess.run, [
            "unshare", "--mount", "sh", "-c",
            'mount --bind "$1" /proc/$2/status && exec "$0" why $2 --for 6s --json',
            program("tidemark"), status, str(subject.pid)], capture_output=True)
        wait_for(lambda: swap_out() or output.done(), "the answer")
    answer = json.loads(output.result().stdout)
    assert "census" not in answer["methods"] and "swap" in answer["notes"][-1]
    assert "leak_session" in [functions(suspect)[1] for suspect in answer["suspects"]]


def test_without_perf_events_it_gives_the_size_and_names_the_permission(world, binary):
    subject = start(world, binary, "leak")
    result = subprocess.run(
        [require("strace"), "--seccomp-bpf", "-fo", "/dev/null", "-e", "trace=perf_event_open",
         "-e", "inject=perf_event_open:error=EACCES", program("tidemark"), "why", str(subject.pid),
         "--for", "3s"], capture_output=True, text=True)
    if result.stderr.startswith("strace:"):
        pytest.skip("this container forbids strace")
    assert result.returncode == 1
    assert "in blocks of 720 bytes" in result.stdout and "confirmed" not in result.stdout
    assert "kernel.perf_event_paranoid" in result.stdout


def lost_share(subject, meanwhile):
    """The share of one core that the subject loses to interruptions."""
    def reading():
        lines = subject.log().count("\n")
        subject.signal(signal.SIGUSR1)
        wait_for(lambda: subject.log().count("\n") > lines, "the subject's reading", interval=0.005)
        return map(float, subject.log().splitlines()[-1].split())

    start_s, lost_before = reading()
    meanwhile()
    end_s, lost_after = reading()
    return (lost_after - lost_before) / (end_s - start_s)


@needs_breakpoints
def test_a_flat_out_loop_loses_under_three_percent_and_outlives_our_death(world, binary):
    subject = start(world, binary, "flat-out")

    def costs_little(meanwhile):
        """The machine's own interruptions come in spells, so one pair of readings may not do."""
        alone = functools.partial(time.sleep, 0.4)
        return any(lost_share(subject, meanwhile) - lost_share(subject, alone) < 0.03
                   for _ in range(3))

    assert costs_little(lambda: examine(subject.pid, duration="2s"))

    def is_armed(why):
        """It has more events than a ring and the faults."""
        with contextlib.suppress(FileNotFoundError):
            links = [os.readlink(path) for path in Path(f"/proc/{why.pid}/fd").iterdir()]
            return links.count("anon_inode:[perf_event]") > 2

    for number in (signal.SIGKILL, signal.SIGKILL, signal.SIGSTOP):
        why = world.spawn(program("tidemark"), "why", subject.pid)
        wait_for(lambda: is_armed(why), "breakpoints", interval=0.005)
        why.signal(number)
    # The last is only stopped: it is the kernel that must switch its breakpoints off.
    assert costs_little(lambda: time.sleep(0.5))
    assert subject.running


def holds_ctrl_c(why):
    """It does so once it is watching."""
    blocked = re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{why.pid}/status").read_text())[1]
    return int(blocked, 16) & 1 << signal.SIGINT - 1


def test_ctrl_c_prints_what_is_known(world, binary):
    subject = start(world, binary, "leak")
    why = world.spawn(program("tidemark"), "why", subject.pid, "--for", "1h", "--json")
    wait_for(lambda: holds_ctrl_c(why))
    why.signal(signal.SIGINT)
    assert why.wait() in (0, 1)
    answer = json.loads(why.log())
    assert answer["verdict"] == "candidates" and answer["watched_seconds"] < 60


def test_a_process_that_becomes_another_program_ends_the_watch(world):
    shell = world.spawn("sh", "-c", "echo ready; read line; exec sleep 600", stdin=subprocess.PIPE)
    wait_for(shell.log)
    why = world.spawn(program("tidemark"), "why", shell.pid, "--for", "1h")
    wait_for(lambda: holds_ctrl_c(why))
    shell.popen.stdin.close()
    why.wait()
    assert "became another program" in why.log()


@pytest.mark.parametrize("pid, message", [
    ("nginx", '"nginx" is not a process id'), (2 ** 31 - 1, "there is no process 2147483647")])
def test_a_wrong_process_is_named(pid, message):
    result = run("tidemark", "why", pid)
    assert result.returncode == 2 and message in result.stderr
