"""Every way to run out, as made-up histories: who is named, against which limit, and only once."""

import math

import pytest

from harness import wait_for
from harness.backfill import DAY, HOUR, MIB, MINUTE, after_passes, backfill, history

GIB = 1024 * MIB
SPAN = 12 * HOUR


def ramp(first, last, span=SPAN):
    return lambda t: first + (last - first) * t / span


def series(labels, span=SPAN, step=5 * MINUTE, ago=0, **values):
    return [history(name, labels, value, span, step, ago) for name, value in values.items()]


def host(name, available=8 * GIB, **more):
    return series({"host": name}, host_memory_total_bytes=16 * GIB,
                  host_memory_available_bytes=available, **more)


def process(name, pid=41, runtime="native", cgroup="/", place=None, **values):
    labels = {"host": name, "program": name, "pid": pid, **(place or {})}
    times = {key: values[key] for key in ("span", "step", "ago") if key in values}
    return [*series(labels, **values),
            *series(labels | {"runtime": runtime, "cgroup": cgroup}, process_info=1, **times)]


def program(name, place=None, **values):
    return series({"host": name, "program": name, **(place or {})}, **values)


def cgroup(name, path, place=None, **values):
    return series({"host": name, "cgroup": path, **(place or {})},
                  **{f"cgroup_{key}": value for key, value in values.items()})


def nested():
    grows = ramp(GIB, 3 * GIB)
    return [*host("nested", host_memory_anonymous_bytes=ramp(2 * GIB, 4 * GIB)),
            *process("nested", runtime="python", cgroup="/a/b", process_anonymous_bytes=grows),
            *program("nested", program_anonymous_bytes=grows, program_processes=1),
            *cgroup("nested", "/a/b", memory_anonymous_bytes=grows,
                    memory_unreclaimable_bytes=grows),
            *cgroup("nested", "/a", memory_anonymous_bytes=grows, memory_unreclaimable_bytes=grows,
                    memory_max_bytes=3.5 * GIB)]


def crowd():
    def workers(t):
        return 4 + t // (20 * MINUTE)

    def size(t):
        return workers(t) * 50 * MIB

    return [*host("crowd"), *program("crowd", program_anonymous_bytes=size,
                                     program_processes=workers, program_exits_total=ramp(0, 900),
                                     program_starts_total=lambda t: workers(t) + ramp(0, 900)(t)),
            *process("crowd", cgroup="/pool", process_anonymous_bytes=50 * MIB),
            *cgroup("crowd", "/pool", memory_anonymous_bytes=size, memory_unreclaimable_bytes=size,
                    memory_max_bytes=3 * GIB)]


def killed():
    run, place = 2.5 * HOUR, {"namespace": "shop", "workload": "cart", "container": "app"}

    def size(t):
        return 100 * MIB + 900 * MIB * (t % run) / run

    made = [*host("killed"),
            *program("killed", place, step=MINUTE, program_anonymous_bytes=size,
                     program_starts_total=lambda t: t // run, program_processes=1),
            *series({"host": "killed"}, step=MINUTE, host_oom_kills_total=lambda t: t // run)]
    for number in range(5):
        pod = place | {"pod": f"cart-{number}"}
        times = {"span": int(min(run - MINUTE, SPAN - number * run)), "step": MINUTE,
                 "ago": max(SPAN - (number + 1) * run + MINUTE, 0)}
        made += process("killed", 100 + number, cgroup=f"/{number}", place=pod,
                        process_anonymous_bytes=size, **times)
        made += series({"host": "killed", "cgroup": f"/{number}", **pod},
                       cgroup_memory_anonymous_bytes=size, cgroup_memory_unreclaimable_bytes=size,
                       cgroup_memory_max_bytes=GIB, **times)
    return made


def rolled_out():
    """Only containers are seen. One pod was killed twice, and so was the pod that replaced it."""
    run = 2.2 * HOUR
    return [one for pod, ago in [("old", SPAN // 2), ("new", 0)] for one in series(
        {"host": "rolled", "namespace": "shop", "workload": "pay", "container": "app", "pod": pod},
        span=SPAN // 2 - MINUTE, step=MINUTE, ago=ago, cgroup_memory_max_bytes=GIB,
        cgroup_memory_anonymous_bytes=lambda t: 100 * MIB + 900 * MIB * (t % run) / run,
        cgroup_oom_kills_total=lambda t: t // run)]


def jvm(name, heap, anonymous):
    return [*host(name), *process(name, runtime="jvm", process_heap_bytes=heap,
                                  process_anonymous_bytes=anonymous,
                                  process_resident_bytes=anonymous,
                                  process_heap_committed_bytes=4 * GIB,
                                  process_heap_limit_bytes=4 * GIB)]


def deployed(name, old_size):
    return [*program(name, {"version": "1"}, span=DAY, ago=SPAN, program_anonymous_bytes=old_size),
            *program(name, {"version": "2"}, program_anonymous_bytes=ramp(0, 5 * GIB))]


def growing():
    files, slab, shared = ramp(100, 700), ramp(GIB, 5 * GIB), ramp(0, 3 * GIB)
    return [
        *nested(), *crowd(), *killed(), *rolled_out(),
        *jvm("heap", ramp(GIB, 3 * GIB), 4.2 * GIB),
        *jvm("lazy", ramp(0.1 * GIB, 2.5 * GIB), 4.2 * GIB),
        *jvm("jni", GIB, ramp(6 * GIB, 10 * GIB)),
        *host("memfd", host_memory_shmem_bytes=shared),
        *process("memfd", process_shared_bytes=shared, process_virtual_bytes=8 * GIB,
                 process_resident_bytes=MIB),
        *host("tmpfs", host_memory_shmem_bytes=shared),
        *series({"host": "tmpfs", "mount": "/run"}, host_tmpfs_used_bytes=shared,
                host_tmpfs_size_bytes=4 * GIB),
        *host("slab", host_memory_kernel_bytes=slab),
        *series({"host": "slab", "cache": "kmalloc-64"}, host_slab_cache_bytes=slab),
        *series({"host": "slab", "cache": "dentry"}, host_slab_cache_bytes=6 * GIB),
        *host("vmalloc", host_memory_kernel_bytes=slab, host_memory_vmalloc_bytes=slab),
        *process("files", process_descriptors=files, process_descriptor_limit=1000),
        *series({"host": "files", "program": "files", "pid": 41, "type": "socket"},
                process_descriptors_by_type=files),
        *host("threads"), *cgroup("threads", "/svc", pids=files, pids_max=1000),
        *process("threads", cgroup="/svc", process_threads=files,
                 process_anonymous_bytes=ramp(10 * MIB, 70 * MIB)),
        *host("zombies", host_threads=files, host_thread_limit=1000),
        *process("zombies", process_zombies=files),
        *host("deployed"), *deployed("deployed", ramp(0, 10 * GIB, DAY)),
        *host("far"), *program("far", program_anonymous_bytes=ramp(100 * MIB, 150 * MIB)),
        *host("young", 2 * GIB),
        *process("young", span=8 * MINUTE, step=10,
                 process_anonymous_bytes=ramp(0, 800 * MIB, 8 * MINUTE))]


def healthy():
    def daily(t):
        return GIB * (2 + math.sin(2 * math.pi * (t / DAY - 0.25)))

    warming = ramp(0, 6 * GIB)
    cache = {"program": "cache"}
    return [
        *jvm("ok-jvm", GIB, ramp(GIB, 4 * GIB)),
        *host("ok-buffers", host_memory_shmem_bytes=warming),
        *process("ok-buffers", process_shared_bytes=warming, process_resident_bytes=warming,
                 process_virtual_bytes=8 * GIB),
        *host("ok-daily", 2 * GIB),
        *program("ok-daily", span=int(4.4 * DAY), step=10 * MINUTE, program_anonymous_bytes=daily),
        *host("ok-full"), *program("ok-full", cache, program_anonymous_bytes=6 * GIB),
        *host("ok-filling"),
        *program("ok-filling", cache, program_anonymous_bytes=ramp(0, 5 * GIB)),
        *host("ok-deployed"), *deployed("ok-deployed", 6 * GIB),
        *host("ok-restarted"),
        *program("ok-restarted", span=3 * DAY, program_processes=1, program_anonymous_bytes=(
            lambda t: 6 * GIB if t < 3 * DAY - SPAN else ramp(0, 5 * GIB)(t - 3 * DAY + SPAN))),
        *process("ok-restarted", process_anonymous_bytes=ramp(0, 5 * GIB))]


@pytest.fixture(scope="module")
def collector(module_world):
    collector = module_world.collector(detect_interval="200ms", source_rate=0)
    backfill(collector, [*growing(), *healthy()])
    return collector


@pytest.fixture(scope="module")
def found(collector):
    """By host, what the detectors of growth opened."""
    by_host = {}
    for finding in after_passes(collector):
        if finding["kind"].endswith("leak"):
            by_host.setdefault(finding["labels"]["host"], []).append(finding)
    return by_host


@pytest.mark.parametrize("name, kind, owner, measure, limit, hours_left, words", [
    ("nested", "leak", "program", "anonymous", "cgroup", 3, "tracemalloc"),
    ("crowd", "leak", "cgroup", "anonymous", "cgroup", 7, "growing in number"),
    ("heap", "leak", "program", "heap", "heap", 6, "GC.class_histogram"),
    ("jni", "leak", "program", "anonymous", "host", 24, "NativeMemoryTracking"),
    ("memfd", "leak", "program", "shared", "host", 32, "memfd"),
    ("tmpfs", "leak", "mount", "shared", "tmpfs", 4, "/run on tmpfs"),
    ("slab", "leak", None, "kernel", "host", 24, "kmalloc-64"),
    ("vmalloc", "leak", None, "kernel", "host", 24, "in vmalloc."),
    ("files", "descriptor_leak", "program", "descriptors", "descriptors", 6, "type socket"),
    ("threads", "thread_leak", "program", "threads", "pids", 6, "50 an hour"),
    ("zombies", "thread_leak", "program", "zombies", "host_threads", 6, "--ppid 41"),
])
def test_a_cause_is_told_once_with_its_owner_and_limit(collector, found, name, kind, owner, measure,
                                                       limit, hours_left, words):
    [finding] = found[name]
    evidence = finding["evidence"]
    assert (finding["kind"], finding["severity"]) == (kind, "warning")
    assert set(finding["labels"]) - {"host"} == ({owner} if owner else set())
    assert (evidence["measure"], evidence["limit"]) == (measure, limit)
    assert evidence["seconds_to_limit"] == pytest.approx(hours_left * HOUR, rel=0.1)
    assert words in finding["summary"] + finding["advice"]
    assert collector.query(finding["chart"]["query"])


def test_the_command_to_paste_names_the_pid(found):
    assert found["nested"][0]["command"] == "tidemark why 41"
    assert found["nested"][0]["evidence"]["pids"] == [41]


def test_severity_goes_by_consequence_and_not_by_age(found):
    assert [row["severity"] for row in found["far"] + found["young"]] == ["info", "critical"]
    assert found["young"][0]["evidence"]["seconds_to_limit"] == pytest.approx(20 * MINUTE, rel=0.1)


def test_a_heap_that_may_not_have_been_collected_yet_does_not_notify(found):
    assert [row["severity"] for row in found["lazy"]] == ["info"]


def test_a_version_that_leaked_does_not_vouch_for_the_next(found):
    assert [(row["labels"]["version"], row["severity"]) for row in found["deployed"]] == [
        ("2", "warning")]


def test_a_workload_that_is_killed_again_and_again_is_one_finding(found):
    [finding] = found["killed"]
    evidence = finding["evidence"]
    assert "leaks in every run, killed 4 times" in finding["summary"]
    assert finding["labels"]["workload"] == "cart" and finding["command"] == "tidemark why 104"
    assert sorted(evidence["pids"]) == [100, 101, 102, 103, 104]
    assert sorted(evidence["pods"]) == [f"cart-{number}" for number in range(5)]
    assert [run["killed"] for run in evidence["runs"]] == [True] * 4
    assert evidence["bytes_per_second"] == pytest.approx(900 * MIB / (2.5 * HOUR), rel=0.1)


def test_kills_are_counted_across_a_rollout(found):
    [finding] = found["rolled"]
    assert finding["evidence"]["kills"] == 4
    assert sorted(finding["evidence"]["pods"]) == ["new", "old"]


def test_healthy_growth_opens_nothing(found):
    assert [name for name in found if name.startswith("ok-")] == []


def test_a_pod_that_the_kubelet_and_its_own_library_describe_is_one_finding(world):
    collector = world.collector(detect_interval="100ms")
    pod = {"namespace": "shop", "pod": "cart-0", "container": "app"}
    _, samples = history("", {}, ramp(GIB, 3 * GIB), SPAN)
    backfill(collector, [
        ({"__name__": "container_memory_rss", "node": "k1", **pod}, samples),
        ({"__name__": "process_resident_memory_bytes", "job": "cart", "instance": "10.4.0.9:80",
          **pod}, samples)])
    assert [row["labels"].get("program") for row in after_passes(collector)] == ["cart"]


def test_history_that_is_imported_under_a_known_program_is_read(world):
    collector = world.collector(detect_interval="100ms", min_interval=0)
    collector.write(program("late", span=0, program_anonymous_bytes=3 * GIB))
    assert after_passes(collector, 2) == []
    collector.write(program("late", ago=MINUTE, program_anonymous_bytes=ramp(GIB, 3 * GIB)))
    [finding] = wait_for(lambda: collector.api("findings"), "the leak")
    assert finding["evidence"]["bytes_per_second"] == pytest.approx(2 * GIB / SPAN, rel=0.05)
