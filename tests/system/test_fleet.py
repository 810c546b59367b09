"""Three edge collectors forward to one engine, which crashes; a fourth reads from it."""

import pytest

from harness import now_ms, wait_for

MIB = 2**20
ROUNDS = 90
SPACING_MS = 5000
HOSTS = ["east", "north", "west"]

ENGINES = {
    "victoria-metrics": lambda world: world.victoria_metrics(
        "-search.latencyOffset=1ms", "-search.disableCache"),
    "prometheus": lambda world: world.prometheus(),
    "tidemark": lambda world: world.collector(detect_interval=0),
}


def report(host, number, time_ms):
    """One round of a host on which `leaky` gains 1 MiB a second and `level` does not."""
    lines = [f'tidemark_host_memory_total_bytes{{host="{host}"}} {64 * 1024 * MIB}',
             f'tidemark_host_memory_available_bytes{{host="{host}"}} {32 * 1024 * MIB}',
             f'tidemark_reporter_interval_seconds{{host="{host}"}} 60']
    for program, size in (("leaky", (100 + 5 * number) * MIB), ("level", 300 * MIB)):
        labels = f'{{host="{host}",user="app",program="{program}",version="1"}}'
        lines += [f"tidemark_program_{measure}_bytes{labels} {size}"
                  for measure in ("anonymous", "largest_anonymous", "resident")]
        lines.append(f"tidemark_program_processes{labels} 1")
    return "".join(f"{line} {time_ms}\n" for line in lines)


def sample_times(engine):
    """VictoriaMetrics keeps a sample that it was sent twice, hence the sets."""
    engine.get("/internal/force_flush")
    result = engine.query('tidemark_program_resident_bytes{program="leaky"}[1h]')
    return {series["metric"]["host"]: {round(time * 1000) for time, _ in series["values"]}
            for series in result}


def accepted(edge):
    line = next(line for line in edge.get("/metrics").text.splitlines()
                if line.startswith("tidemark_collector_forward_sent_samples_total"))
    return float(line.split()[-1])


@pytest.mark.parametrize("kind", ENGINES)
def test_a_leak_across_three_edges_is_found_through_the_engine(world, kind):
    engine = ENGINES[kind](world)
    edges = {host: world.collector(forward=f"{engine.url}/api/v1/write", detect_interval=0)
             for host in HOSTS}
    start = now_ms() - ROUNDS * SPACING_MS
    times = [start + number * SPACING_MS for number in range(ROUNDS)]

    def push(numbers):
        for host, edge in edges.items():
            edge.push("".join(report(host, number, times[number]) for number in numbers), host)

    # The kill comes as soon as the engine has answered, when VictoriaMetrics has not yet written.
    push(range(30))
    wait_for(lambda: all(accepted(edge) > 0 for edge in edges.values()))
    engine.kill()
    push(range(30, 60))
    wait_for(lambda: all("will be tried again" in edge.log() for edge in edges.values()))
    engine.start()
    push(range(60, ROUNDS))
    wait_for(lambda: sample_times(engine) == dict.fromkeys(HOSTS, set(times)), "every sample")

    reader = world.collector(engine=engine.url, detect_interval="300ms", detect_after="2m")
    wait_for(lambda: sorted(row["host"] for row in reader.api("hosts")) == HOSTS, "all hosts")

    def leaks():
        found = [row for row in reader.api("findings") if row["kind"] == "leak"]
        return found if len(found) >= len(HOSTS) else None

    found = wait_for(leaks)
    assert sorted((row["labels"]["program"], row["labels"]["host"]) for row in found) == [
        ("leaky", host) for host in HOSTS]
    assert all(row["evidence"]["bytes_per_second"] == pytest.approx(MIB, rel=0.1) for row in found)
