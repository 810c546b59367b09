"""Lists of a fleet that is relayed, that only cAdvisor describes, or whose programs fork."""

import subprocess

import pytest

from harness import free_port, program, wait_for
from harness.backfill import HOUR, MIB, MINUTE, history

SPAN = 2 * HOUR


def theirs(name, value, /, **labels):
    own_labels, samples = history("", labels, value, SPAN)
    return own_labels | {"__name__": name}, samples


def table(collector, *arguments):
    text = subprocess.run([program("tidemark"), *arguments, "--collector", collector.url],
                          check=True, capture_output=True, text=True).stdout
    return [line.split() for line in text.splitlines()]


def test_a_cluster_without_programs_is_listed_by_its_containers(collector):
    collector.write([
        theirs("container_memory_rss", size, node="k1", namespace="pay", pod=pod, container="app")
        for pod, size in (("ledger-0", lambda t: 200 * MIB + t * MIB / MINUTE),
                          ("front-0", 50 * MIB))])
    assert [row[:2] for row in table(collector, "top")] == [
        ["WORKLOAD", "NAMESPACE"], ["ledger", "pay"], ["front", "pay"]]
    assert table(collector, "top", "--by", "program")[0][:2] == ["No", "programs"]
    _, ledger, front = table(collector, "top", "--by", "cgroup")
    assert ledger[:4] == ["k1", "pay", "ledger-0", "app"] and ledger[-1] != front[-1]
    assert table(collector, "hosts")[1][-3:] == ["+60", "MiB", "pay/ledger/app"]


def test_dockers_containers_are_listed_too(collector):
    collector.write([theirs("container_memory_rss", 80 * MIB, instance="d1:8080", name="wiki")])
    assert table(collector, "top")[1][:4] == ["d1", "wiki", "80", "MiB"]


@pytest.mark.parametrize("names, size", [({}, 90 * MIB),
                                         ({"namespace": "pay", "workload": "ledger",
                                           "container": "app"}, 70 * MIB)],
                         ids=["unnamed", "named"])
def test_relayed_series_are_of_the_reporters_host_and_count_once(collector, names, size):
    host = {"host": "k1"}
    collector.write([
        history("host_memory_total_bytes", host, 8192 * MIB, SPAN),
        history("program_anonymous_bytes", host | {"program": "app"}, 70 * MIB, SPAN),
        history("cgroup_memory_unreclaimable_bytes", host | names | {"cgroup": "/a"},
                70 * MIB, SPAN),
        theirs("namedprocess_namegroup_memory_bytes", 99 * MIB, memtype="resident",
               groupname="app", **host),
        theirs("container_memory_rss", 90 * MIB, namespace="pay", pod="ledger-0", container="app",
               **host)])
    assert [row["size_bytes"] for row in collector.api("programs")] == [70 * MIB]
    assert [row["size_bytes"] for row in collector.api("workloads", host="k1")] == [size]
    assert collector.api("hosts")[0]["sources"] == ["tidemark", "process-exporter", "kubelet"]


def test_two_pages_with_one_series_are_both_relayed(world, collector):
    ports = free_port(), free_port()
    for port in ports:
        (world.folder / str(port)).write_text(f"go_goroutines {port}\n")
        world.serve("/usr/bin/python3", "-m", "http.server", "-b", "127.0.0.1", "-d", world.folder,
                    str(port), port=port, ready_path="/")
    world.reporter(collector, host="edge", scrape=[f"http://127.0.0.1:{n}/{n}" for n in ports])
    wait_for(lambda: collector.value("count(go_goroutines)") == 2, "both pages")
    found = collector.api("quantity", subject="program", name="goroutines", match='{host="edge"}')
    assert {row["metric"]["program"]: int(row["values"][-1][1]) for row in found["result"]} == {
        f"edge:{port}": port for port in ports}


def test_forking_is_no_growth_and_no_peak(collector):
    def family(before, after):
        return lambda t: before if t < SPAN - 20 * MINUTE else after

    forks, real = ({"host": "h", "program": name} for name in ("forks", "real"))
    collector.write([
        history("program_anonymous_bytes", forks, family(100 * MIB, 1100 * MIB), SPAN),
        history("program_proportional_anonymous_bytes", forks, family(100 * MIB, 105 * MIB), SPAN),
        history("program_forked_processes", forks, family(0, 10), SPAN),
        history("program_anonymous_bytes", real, family(100 * MIB, 160 * MIB), SPAN)])
    assert collector.api("hosts")[0]["top_grower"]["program"] == "real"
    assert [(row["program"], row["change_bytes"], row["peak_bytes"])
            for row in collector.api("programs", sort="peak")] == [
        ("real", 60 * MIB, 160 * MIB), ("forks", 5 * MIB, 105 * MIB)]


def test_kills_of_a_pod_that_has_long_ended_count_on_its_host(collector):
    def pod(name, node, kills):
        place = {"namespace": "pay", "pod": name, "container": "app"}
        series = [theirs("container_memory_rss", 90 * MIB, node=node, **place),
                  theirs("kube_pod_container_status_restarts_total", lambda t: min(t // 600, kills),
                         **place),
                  theirs("kube_pod_container_status_last_terminated_reason", 1, reason="OOMKilled",
                         **place)]
        return [(labels, samples[:60] if kills else samples) for labels, samples in series]

    collector.write(pod("ledger-0", "k1", 3) + pod("ledger-1", "k2", 2) + pod("ledger-2", "k1", 0))
    assert [row["oom_kills"] for row in collector.api("workloads", host="k1", window="3h")] == [3]
    assert [row["oom_kills"] for row in collector.api("workloads", window="3h")] == [5]
