"""Each released database format keeps opening, whole.

When a release changes the format, add its file and leave the older ones as they are:
    python3 tests/system/test_released_files.py tests/fixtures/database-vN.db
"""

import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, World, now_ms, program, run, wait_for

START_MS = 1_700_000_000_000
ROUNDS = 900
FLAGS = {"retention": 0, "min_interval": 0}

# One of each kind of chunk, and more values than one chunk holds.
SHAPES = {
    "constant": lambda i: 7,
    "pages": lambda i: 4096 * (5000 + i * i % 89),
    "sparse": lambda i: 3000 * (i // 100),
    "decimals": lambda i: (i * i % 1000 - 500) / 100,
    "nearly": lambda i: (i * i % 977) * 0.001,
    "long_tail": lambda i: (9000 + i * i * i % 4099 << (i % 9 == 0) * (i % 14)) / 1e9,
    "bits": lambda i: 1 / (i + 3),
    "odd": lambda i: ["NaN", "+Inf", "-Inf", 5e-324][i % 4],
}


def time_of(i):
    return START_MS + i * 10_000 + i * 7 % 5


def lines(rounds):
    return "".join(f'kept{{host="größe",shape="{name}"}} {shape(i)} {time_of(i)}\n'
                   for i in rounds for name, shape in SHAPES.items())


def write_database(world, path):
    """Two segments that overlap, a journal that is not sealed, and a row in the other tables."""
    collector = world.collector(detect_interval="200ms", **FLAGS)
    collector.push("# HELP kept What must stay.\n# TYPE kept gauge\n" + lines(range(20, 850)))
    collector.restart()
    collector.push(lines(range(30)) + f"ended 1 {START_MS}\n# STALE ended {START_MS + 1}\n")
    collector.restart()
    collector.push(lines(range(850, ROUNDS)))
    collector.post("/api/v1/marks", json={"time": START_MS / 1000, "text": "deployed"})
    collector.post("/api/v1/mutes", json={
        "match": '{host="quiet"}', "until": "2100-01-01T00:00:00Z", "comment": "known"})
    collector.push("".join(f'tidemark_host_oom_kills_total{{host="db1"}} {max(0, i - 27)} '
                           f"{now_ms() - (30 - i) * 10_000}\n" for i in range(30)))
    wait_for(lambda: collector.api("findings"), "a finding")
    run(program("tidemark"), "backup", collector.db, path)


@pytest.mark.parametrize("name", ["database-v3.db", "database-v4.db", "database-v5.db"])
def test_a_released_database_opens_whole(world, tmp_path, name):
    db = shutil.copyfile(ROOT / "tests/fixtures" / name, tmp_path / name)
    run(program("tidemark"), "check", db)
    collector = world.collector(db=db, detect_interval=0, **FLAGS)
    for _ in "as released", "as sealed by this version":
        assert {row["metric"]["shape"]: (row["timestamps"], row["values"])
                for row in collector.export('kept{host="größe"}')} == {
            name: ([time_of(i) for i in range(ROUNDS)], [shape(i) for i in range(ROUNDS)])
            for name, shape in SHAPES.items()}
        assert [collector.value("ended", START_MS / 1000 + after) for after in (0, 1)] == [1, None]
        assert collector.api("label/shape/values") == sorted(SHAPES)
        assert collector.api("metadata")["kept"][0]["help"] == "What must stay."
        assert [mark["text"] for mark in collector.api("marks", start=0)] == ["deployed"]
        assert [mute["comment"] for mute in collector.api("mutes")] == ["known"]
        (kill,) = [found for found in collector.api("findings", state="all")
                   if found["kind"] == "oom_kill"]
        assert [step["event"] for step in collector.api(f"findings/{kill['id']}")["history"]] == [
            "opened"]
        collector.restart()
    assert "failed" not in collector.log() and "not tidied" not in collector.log()
    assert run(program("tidemark"), "check", db).returncode == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        writing = World(Path(folder))
        try:
            write_database(writing, sys.argv[1])
        finally:
            writing.close()
