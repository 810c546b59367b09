"""What real processes can run out of besides memory: heaps, descriptors, threads, shared files."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from reporter_sink import Samples, Script, once, sink_fixture  # noqa: F401

from harness import program, require, run

MIB = 1 << 20


def start(world, *command, **options):
    """Returns once the command has printed a line."""
    process = world.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
    assert process.popen.stdout.readline(), process.log()
    return process


def in_namespaces(*flags):
    command = [require("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make namespaces")
    return command


@pytest.fixture(name="classes", scope="module")
def classes_fixture():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        source = Path(__file__).with_name("Garbage.java")
        subprocess.run([require("javac"), "-J-XX:TieredStopAtLevel=1", "-d", folder, source],
                       check=True)
        yield folder


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial", "Z"])
def test_a_jvms_heap_is_what_collection_leaves(world, classes, collector):
    jvm = start(world, require("java"), f"-XX:+Use{collector}GC", "-Xms192m", "-Xmx192m",
                "-XX:+AlwaysPreTouch", "-cp", classes, "Garbage", "60")
    samples = once()
    assert 60 * MIB < samples.value("process_heap_bytes", pid=jvm.pid) < 70 * MIB
    assert samples.value("process_heap_limit_bytes", pid=jvm.pid) == 192 * MIB
    assert samples.value("process_heap_committed_bytes", pid=jvm.pid) == 192 * MIB
    assert samples.value("process_info", pid=jvm.pid, runtime="jvm", program="Garbage") == 1


def test_a_heap_is_not_read_in_the_middle_of_a_collection(world, classes):
    jvm = start(world, require("java"), "-XX:+UseSerialGC", "-Xmx192m", "-cp", classes,
                "Garbage", "1")
    (counters,) = Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")
    with counters.open("r+b") as file:
        content = file.read()
        file.seek(content.index(b"No GC", content.index(b"sun.gc.cause")))
        file.write(b"Warmup")
    samples = once()
    assert samples.value("process_heap_limit_bytes", pid=jvm.pid) == 192 * MIB
    assert not samples.find("process_heap_bytes", pid=jvm.pid)


def test_a_jvm_with_its_own_pids_and_tmp_is_read_too(world, classes):
    start(world, *in_namespaces("--pid", "--kill-child", "--mount-proc"), "sh", "-c",
          f"mount -t tmpfs none /tmp && exec java -Xmx88m -cp {classes} Garbage 20")
    samples = once()
    (labels,) = [labels for labels, value in samples.find("process_heap_limit_bytes")
                 if value == 88 * MIB]
    assert 20 * MIB < samples.value("process_heap_bytes", pid=labels["pid"]) < 28 * MIB


def test_nodes_heap_leaves_out_buffers_and_its_environment_stays_secret(world):
    script = world.folder / "app.js"
    script.write_text("""
        globalThis.buffer = Buffer.alloc(200 << 20, 1);
        globalThis.kept = Array.from({length: 60}, () => new Array(131072).fill(0.5));
        console.log();
        process.stdin.resume();""")
    node = start(world, require("node"), "--heapsnapshot-signal", "SIGUSR2", script,
                 env={"NODE_OPTIONS": "--max-old-space-size=128", "PASSWORD": "hunter2"})
    samples = once()
    assert samples.value("process_heap_limit_bytes", pid=node.pid) == 128 * MIB
    assert 60 * MIB < samples.value("process_heap_bytes", pid=node.pid) < 100 * MIB
    ((labels, _),) = samples.find("process_info", pid=node.pid, runtime="node")
    assert Path(labels["program"]).name == "app.js" and "hunter2" not in samples.text


def test_a_small_process_shows_its_descriptors_threads_and_zombies(world):
    script = Script(world, "hoarder", """
        import socket
        resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))
        for _ in range(3):
            os.waitid(os.P_PID, os.fork() or os._exit(0), os.WEXITED | os.WNOWAIT)
        for _ in range(4):
            threading.Thread(target=time.sleep, args=(600,)).start()
        sockets = [socket.socket(socket.AF_UNIX) for _ in range(200)]
        pause()
    """)
    samples, pid = once(), script.process.pid
    assert samples.value("process_descriptors", pid=pid) == 203
    assert samples.value("process_descriptor_limit", pid=pid) == 300
    assert samples.value("process_descriptors_by_type", pid=pid, type="socket") == 200
    assert samples.value("process_threads", pid=pid) == 5
    assert samples.value("process_zombies", pid=pid) == 3


def test_shared_memory_is_its_holders_whether_mapped_or_not(world, sink):
    script = Script(world, "sharer", """
        pause()
        mapped = mmap.mmap(-1, 24 << 20)
        mapped[::4096] = bytes(6144)
        pause()
        memfd = os.memfd_create("frames")
        os.dup(memfd)
        os.posix_fallocate(memfd, 0, 64 << 20)
        pause()
    """)
    world.reporter(sink, interval="100ms")
    sink.next()
    for mib in 24, 64:
        script.step()
        sink.until(lambda samples: samples.value(
            "program_largest_shared_bytes", program=script.name) == pytest.approx(
                mib * MIB, rel=0.02), f"{mib} MiB")


def test_a_tmpfs_is_reported_by_its_mount(world):
    mount = world.folder / "scratch space"
    mount.mkdir()
    text = subprocess.check_output(
        [*in_namespaces("--mount"), "sh", "-c",
         'mount -t tmpfs -o size=8m none "$0" && fallocate -l 3MiB "$0/file" && exec "$1" --once',
         mount, program("tidemark-reporter")], text=True)
    assert Samples(text).value("host_tmpfs_used_bytes", mount=mount) == 3 * MIB
    assert Samples(text).value("host_tmpfs_size_bytes", mount=mount) == 8 * MIB


def test_a_private_cgroup_namespace_changes_no_path():
    inside = Samples(subprocess.check_output(
        [*in_namespaces("--cgroup"), program("tidemark-reporter"), "--once"], text=True))
    paths = [{labels["pid"]: labels.get("cgroup") for labels, _ in samples.find("process_info")}
             for samples in (inside, once())]
    common = paths[0].keys() & paths[1].keys() & set(os.listdir("/proc"))
    assert common and all(paths[0][pid] == paths[1][pid] for pid in common)


def test_each_run_is_told_from_the_others_on_its_machine(world, sink):
    runs = []
    for _ in range(2):
        reporter = world.reporter(sink, interval="100ms")
        samples = sink.until(lambda samples: samples.find("reporter_run_info")[0][0] not in runs,
                             "a new run")
        runs.append(samples.find("reporter_run_info")[0][0])
        reporter.kill()
    assert runs[0]["boot"] == runs[1]["boot"] and runs[0]["run"] != runs[1]["run"]


def test_check_says_what_is_estimated(world, sink):
    (world.folder / "1").mkdir()
    (world.folder / "meminfo").write_text("MemTotal: 8 kB\nMemFree: 4 kB\n")
    (world.folder / "1/stat").write_text("1 (init) S" + " 0" * 25)
    (world.folder / "1/status").write_text("Uid:\t0\t0\nVmSize: 8 kB\nVmRSS: 4 kB\n")
    said = run("tidemark-reporter", "--check", "--proc-root", world.folder,
               "--collector", sink.url).stdout
    assert "no MemAvailable" in said and "no RssAnon" in said
