"""Hosts, programs, workloads and findings from other exporters' series, with no reporter."""

import pytest

from harness import free_port, now_ms, require, wait_for
from harness.backfill import HOUR, MIB, MINUTE, after_passes, backfill, history

GIB = 1024 * MIB
SPAN = 6 * HOUR


def theirs(name, value, /, span=SPAN, ago=0, **labels):
    own_labels, samples = history("", labels, value, span, ago=ago)
    return own_labels | {"__name__": name}, samples


def node(instance, available=6 * GIB, **more):
    labels = {"instance": instance, "job": "node", **more}
    return [theirs("node_memory_MemTotal_bytes", 8 * GIB, **labels),
            theirs("node_memory_MemAvailable_bytes", available, **labels),
            theirs("node_memory_SwapTotal_bytes", 2 * GIB, **labels),
            theirs("node_memory_SwapFree_bytes", 1536 * MIB, **labels)]


def group(name, resident, instance="web1:9256"):
    labels = {"instance": instance, "job": "processes", "groupname": name}
    memory = "namedprocess_namegroup_memory_bytes"
    return [theirs(memory, resident, memtype="resident", **labels),
            theirs(memory, 0, memtype="proportionalResident", **labels),
            theirs("namedprocess_namegroup_num_procs", 2 if resident else 0, **labels)]


def container(pod, rss, limit=0, run="a", **times):
    """With the pod's own cgroup and its pause container, as the kubelet gives them."""
    place = {"instance": "10.0.0.7:10250", "node": "k1", "namespace": "shop", "pod": pod, **times}
    app = {"container": "app", "id": f"/kubepods/{pod}/{run}", "name": run, **place}
    return [theirs("container_memory_rss", rss, **app),
            theirs("container_memory_working_set_bytes", limit or 3 * GIB, **app),
            theirs("container_spec_memory_limit_bytes", limit, **app),
            theirs("container_memory_rss", rss, id=f"/kubepods/{pod}{run}", **place),
            theirs("container_memory_rss", MIB, container="POD", id=f"/pause{run}", **place)]


def kube_state(name, value, pod, **labels):
    return theirs(f"kube_pod_{name}", value, instance="10.9.9.9:8080", namespace="shop", pod=pod,
                  **labels)


def by(key, rows):
    return {row[key]: row for row in rows}


def values(collector, subject, name, **params):
    """By the labels that are left, the last value of each series."""
    result = collector.api("quantity", subject=subject, name=name, **params)["result"]
    return {",".join(row["metric"].values()): float(row["values"][-1][1]) for row in result}


@pytest.fixture(scope="module", params=["store", "victoria_metrics"])
def fleet(request, module_world):
    series = [
        *node("web1:9100"), *node("web1:9100", job="twice"), *node("[fd00::1]:9100"),
        *node("10.0.0.7:9100", node="k1"),
        *group("nginx", lambda t: 100 * MIB + t * 1024), *group("ended", 0),
        *container("cart-7d9c6b5f4-x2kqp", 100 * MIB, GIB),
        *container("cart-7d9c6b5f4-8vzlm", 900 * MIB, GIB, ago=2 * MINUTE),
        *container("cart-7d9c6b5f4-8vzlm", 200 * MIB, GIB, run="b", span=MINUTE),
        *container("odd", 50 * MIB),
        kube_state("owner", 1, "odd", owner_kind="StatefulSet", owner_name="ledger"),
        kube_state("container_resource_limits", 200 * MIB, "odd", container="app",
                   resource="memory"),
        kube_state("container_resource_limits", 2, "odd", container="app", resource="cpu"),
        *(theirs(name, value, job="api", instance=f"app1:{port}")
          for port in (8080, 8081)
          for name, value in (("process_resident_memory_bytes", 64 * MIB), ("go_info", 1),
                              ("process_start_time_seconds", 1e9), ("process_open_fds", port),
                              ("process_virtual_memory_max_bytes", 2.0**64))),
    ]
    if request.param == "store":
        collector = module_world.collector(detect_interval=0)
        collector.write(series)
        return collector
    engine = module_world.victoria_metrics()
    engine.write(series)
    front = module_world.collector(engine=engine.url, detect_interval=0)
    wait_for(lambda: engine.get("/internal/force_flush")
             and front.value('count({__name__=~".+"})') == len(series), "the engine to have it all")
    return front


def test_hosts_are_named_by_node_or_else_by_instance(fleet):
    hosts = by("host", fleet.api("hosts"))
    assert {name: host["sources"] for name, host in hosts.items()} == {
        "[fd00::1]": ["node-exporter"], "app1": ["client-library"],
        "k1": ["node-exporter", "kubelet"], "web1": ["node-exporter", "process-exporter"]}
    web1 = hosts["web1"]
    assert (web1["state"], web1["interval_seconds"]) == ("up", 60)
    assert (web1["memory_total_bytes"], web1["memory_available_bytes"]) == (8 * GIB, 6 * GIB)
    assert web1["top_grower"]["program"] == "nginx"
    for name in hosts:
        assert [host["host"] for host in fleet.api("hosts", host=name)] == [name]


def test_a_quantity_may_be_a_difference_and_its_query_gives_the_same(fleet):
    answer = fleet.api("quantity", subject="host", name="swap", match='{host="k1"}')
    assert values(fleet, "host", "swap", match='{host="k1"}') == {"k1": 512 * MIB}
    assert fleet.value(answer["query"]) == 512 * MIB


def test_programs_are_groups_and_jobs_that_run(fleet):
    programs = by("program", fleet.api("programs"))
    assert set(programs) == {"nginx", "api"}
    assert (programs["api"]["size_bytes"], programs["api"]["processes"]) == (128 * MIB, 2)
    assert programs["nginx"]["change_bytes"] == pytest.approx(HOUR * 1024, rel=0.05)
    assert "anonymous_bytes" not in programs["nginx"]
    assert fleet.api("programs", user="root") == []


def test_what_does_not_add_up_is_the_largest_members(fleet):
    assert values(fleet, "program", "descriptors") == {"app1,api": 8081}
    assert values(fleet, "process", "info", by="runtime") == {"go": 2}
    assert values(fleet, "process", "address_limit") == {}


def test_a_container_counts_once_and_by_its_newest_run(fleet):
    cart, ledger = fleet.api("workloads")
    assert cart["labels"] == {"namespace": "shop", "workload": "cart", "container": "app"}
    assert (cart["pods"], cart["size_bytes"], cart["limit_bytes"]) == (2, 300 * MIB, GIB)
    assert (ledger["labels"]["workload"], ledger["fullest_share"]) == ("ledger", 0.25)
    [peak] = fleet.api("top", by="workload", workload="cart", sort="peak")
    assert peak["peak_bytes"] == 1000 * MIB


def test_a_host_with_a_reporter_counts_once_and_keeps_its_earlier_history(world):
    collector = world.collector(detect_interval=0)
    host = {"host": "web1", "team": "shop"}
    collector.write([
        *node("web1:9100"), *node("web2:9100"), *group("nginx", 100 * MIB),
        history("host_memory_total_bytes", host, 8 * GIB, HOUR),
        history("host_memory_available_bytes", host, 5 * GIB, HOUR),
        history("program_anonymous_bytes", host | {"program": "nginx"}, 70 * MIB, HOUR)])
    assert [(row["host"], row["memory_available_bytes"]) for row in collector.api("hosts")] == [
        ("web1", 5 * GIB), ("web2", 6 * GIB)]
    assert [row["size_bytes"] for row in collector.api("programs")] == [70 * MIB]
    now = now_ms() // 1000 + 1
    [curve] = collector.api("quantity", subject="host", name="available", combine="sum",
                            start=now - 4 * HOUR, end=now, step="2h")["result"]
    assert [int(value) for _, value in curve["values"]] == [12 * GIB, 12 * GIB, 11 * GIB]


def test_findings_name_what_people_know(world):
    collector = world.collector(detect_interval="100ms")
    killed = {"pod": "feed-0", "container": "app"}
    backfill(collector, [
        *node("full:9100", available=100 * MIB), *node("gone:9100", span=HOUR, ago=HOUR),
        *node("zfs:9100", available=100 * MIB),
        theirs("node_zfs_arc_size", 6 * GIB, instance="zfs:9100"),
        theirs("node_zfs_arc_c_min", GIB, instance="zfs:9100"),
        *container("cache-0", 100 * MIB, GIB), *container("tight-0", 990 * MIB, GIB),
        *container("feed-0", 100 * MIB, GIB), *container("crash-0", 100 * MIB, GIB),
        kube_state("container_status_restarts_total", lambda t: t > SPAN - 5 * MINUTE, **killed),
        kube_state("container_status_last_terminated_reason",
                   lambda t: 1 if t > SPAN - 5 * MINUTE else None, reason="OOMKilled", **killed),
        kube_state("container_status_restarts_total", lambda t: t // 600, "crash-0",
                   container="app"),
        theirs("process_resident_memory_bytes", lambda t: 300 * MIB + t * 75_000, job="checkout",
               instance="app1.example:9100")])
    findings = after_passes(collector)
    pod = {"host": "k1", "namespace": "shop", "container": "app"}
    assert sorted((found["kind"], sorted(found["labels"].items())) for found in findings) == [
        (kind, sorted(labels.items())) for kind, labels in [
            ("host_silent", {"host": "gone"}),
            ("leak", {"host": "app1.example", "program": "checkout"}),
            ("near_limit", pod | {"workload": "tight"}), ("near_limit", {"host": "full"}),
            ("oom_kill", pod | {"workload": "feed"})]]
    for found in findings:
        assert collector.query(found["chart"]["query"], found["since"]), found["kind"]
    [tight] = [found for found in findings if found["labels"].get("workload") == "tight"]
    assert tight["summary"].startswith("container app of shop/tight on k1 uses 990 MiB")
    assert tight["evidence"]["pods"] == ["tight-0"]


def test_a_pod_that_the_kubelet_and_its_own_library_describe_has_one_leak(world):
    def size(seconds):
        return 200 * MIB + seconds * 30_000

    collector = world.collector(detect_interval="100ms")
    pod = "ledger-59d7c4b6f8-h2n8v"
    backfill(collector, [
        *container(pod, size, GIB),
        theirs("process_resident_memory_bytes", size, job="ledger", instance="10.2.0.5:8080",
               namespace="shop", pod=pod, container="app")])
    [leak] = after_passes(collector, 2)
    assert (leak["labels"]["program"], leak["evidence"]["limit"]) == ("ledger", "cgroup")


def test_many_long_names_stay_within_an_engines_limit_on_a_query(world):
    engine = world.victoria_metrics()
    names = [f"ip-10-{i}-0-1.eu-central-1.compute.internal.prod.example-company.com"
             for i in range(300)]
    engine.write([history("program_anonymous_bytes", {"host": name, "program": "app"},
                          lambda t: 100 * MIB + t * 50_000, SPAN, step=5 * MINUTE)
                  for name in names])
    front = world.collector(engine=engine.url, detect_interval="200ms")
    wait_for(lambda: engine.get("/internal/force_flush") and len(front.api("findings")) == 300,
             "every leak")
    assert len(front.api("hosts", limit=250)) == 250


def test_an_engines_refusal_keeps_its_cause(world):
    engine = world.victoria_metrics("-search.maxQueryLen=200")
    front = world.collector(engine=engine.url, detect_interval=0)
    reply = front.get("/api/v1/query", query="sum(" + "a" * 150 + "[5m:1m:2m])").expect(400)
    assert "parse error" in reply.json()["error"]
    engine.write([theirs("many", 1, span=MINUTE, n=i, pad="x") for i in range(3)])
    clash = f'label_replace(many{{pad!="{"y" * 100}"}}, "n", "", "n", ".*") + on () many'
    wait_for(lambda: engine.get("/internal/force_flush") and front.query("many"), "the series")
    assert "duplicate" in front.get("/api/v1/query", query=clash).json()["error"]


def test_debians_exporters_through_a_real_prometheus(world):
    sleeper = world.spawn("sleep", "600")
    ports = free_port(), free_port()
    world.serve(require("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{ports[0]}",
                "--collector.disable-defaults", "--collector.meminfo", "--collector.vmstat",
                "--collector.stat", port=ports[0], ready_path="/")
    world.serve(require("prometheus-process-exporter"), "-procnames", "sleep",
                "-web.listen-address", f"127.0.0.1:{ports[1]}", port=ports[1], ready_path="/")
    engine = world.prometheus({"global": {"scrape_interval": "500ms"}, "scrape_configs": [
        {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
        for job, port in zip(("node", "processes"), ports)]})
    front = world.collector(engine=engine.url, detect_interval="200ms")
    wait_for(lambda: {"sleep", "node"} <= set(by("program", front.api("programs"))), "scrapes")

    [host] = front.api("hosts")
    with open("/proc/meminfo") as meminfo:
        assert host["memory_total_bytes"] == int(meminfo.readline().split()[1]) * 1024
    assert (host["host"], host["sources"]) == (
        "127.0.0.1", ["node-exporter", "process-exporter", "client-library"])
    assert sleeper.running and by("program", front.api("programs"))["sleep"]["processes"] >= 1

    # Every name in the tables must be one that these two really give.
    optional = {("host", "zfs_cache"), ("host", "huge_pages"), ("program", "swap"),
                ("program", "zombies"), ("program", "proportional")}
    for row in front.api("model")["quantities"]:
        key = row["subject"], row["name"]
        if {"node-exporter", "process-exporter"} & set(row["sources"]) and key not in optional:
            match = '{program="sleep"}' if row["subject"] == "program" else ""
            assert row["subject"] == "mount" or values(front, *key, match=match), key
    after_passes(front)
    assert "failed" not in front.log()


def test_foreign_leaves_out_what_a_reporter_gives(world):
    collector = world.collector(detect_interval=0)
    collector.write([*node("web1:9100"), *node("web2:9100")])
    collector.push('tidemark_host_memory_total_bytes{host="web2"} 1\n')
    assert values(collector, "host", "total") == {"web1": 8 * GIB, "web2": 1}
    assert values(collector, "host", "total", foreign="true") == {"web1": 8 * GIB}
