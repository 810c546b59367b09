"""What the commands call things, and how they may be spelled."""

import json

from harness import run, wait_for
from harness.backfill import HOUR, MIB, history


def tidemark(collector, *arguments):
    result = run("tidemark", *arguments, "--collector", collector.url)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_comparison_of_resident_sizes_says_so(world):
    collector = world.collector()
    collector.write([
        history(f"program_{name}", {"host": "db1", "program": "app", "version": version},
                value, HOUR, ago=ago)
        for version, size, ago in [("1", 10 * MIB, HOUR), ("2", 20 * MIB, 0)]
        for name, value in [("resident_bytes", size), ("processes", 1)]])
    assert "measure  resident memory" in tidemark(collector, "compare", "app", "1", "2")


def test_a_kind_may_be_typed_in_any_letter_case(world):
    collector = world.collector(detect_interval="200ms")
    labels = {"host": "db1", "user": "www", "program": "app"}
    collector.write([
        history("program_anonymous_bytes", labels, lambda t: 100 * MIB + t * MIB / 60, 10 * HOUR),
        history("program_processes", labels, 1, 10 * HOUR)])

    def listed(*arguments):
        return json.loads(tidemark(collector, "findings", "--json", *arguments))

    assert [row["kind"] for row in wait_for(lambda: listed("--kind", "Leak"))] == ["leak"]
    assert len(listed("--match", '{kind="LEAK"}')) == 1
    tidemark(collector, "mute", "--kind", "LEAK")
    assert [mute["match"] for mute in collector.api("mutes")] == ['{kind="leak"}']
