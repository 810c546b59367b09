"""Each released database format keeps opening, whole.

When a release changes the format, add the files that it writes, and leave the older ones alone:
    python3 tests/system/test_released_files.py tests/fixtures/database-vN
"""

import shutil
import socket
import sys
import tempfile
from pathlib import Path

from harness import ROOT, World, now_ms, program, run, wait_for
from harness.database import execute

START_MS = 1_700_000_000_000
ROUNDS = 900
WIDE = 1100  # series, which take three blocks and so an index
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


def write_databases(world, stem):
    """Two segments that overlap, a journal that is neither sealed nor forwarded, and a row in the
    other tables. The plain file is from before anything but samples was stored."""
    collector = world.collector(detect_interval=0, **FLAGS)
    collector.push("# HELP kept What must stay.\n# TYPE kept gauge\n" + lines(range(20, 850))
                   + "".join(f'wide{{n="{n}"}} {n} {START_MS}\n' for n in range(WIDE)))
    collector.restart()
    collector.push(lines(range(30)) + f"ended 1 {START_MS}\n# STALE ended {START_MS + 1}\n")
    collector.stop()
    shutil.copyfile(collector.db, f"{stem}-plain.db")

    refusing = socket.socket()
    refusing.bind(("127.0.0.1", 0))
    collector = world.collector(db=collector.db, detect_interval="200ms", **FLAGS,
                                forward=f"http://127.0.0.1:{refusing.getsockname()[1]}/write")
    collector.push(lines(range(850, ROUNDS)))
    collector.post("/api/v1/marks", json={"time": START_MS / 1000, "text": "deployed"})
    collector.post("/api/v1/mutes", json={
        "match": '{host="quiet"}', "until": "2100-01-01T00:00:00Z", "comment": "known"})
    collector.push("".join(f'tidemark_host_oom_kills_total{{host="db1"}} {max(0, i - 27)} '
                           f"{now_ms() - (30 - i) * 10_000}\n" for i in range(30)))
    wait_for(lambda: collector.api("findings"), "a finding")
    run(program("tidemark"), "backup", collector.db, f"{stem}.db")


def released(name, folder):
    db = shutil.copyfile(ROOT / "tests/fixtures" / name, folder / name)
    assert run("tidemark", "check", db).returncode == 0
    return db


def test_a_released_database_without_findings_gets_their_tables(world, tmp_path):
    db = released("database-v5-plain.db", tmp_path)
    assert not execute(db, "SELECT 1 FROM sqlite_schema WHERE name = 'mark'")
    collector = world.collector(db=db, **FLAGS)
    collector.post("/api/v1/marks", json={"text": "upgraded"}).expect(200)
    assert [mark["text"] for mark in collector.api("marks")] == ["upgraded"]
    assert {len(row["values"]) for row in collector.export("kept")} == {850}


def test_what_a_released_collector_had_yet_to_forward_is_forwarded(world, tmp_path):
    db = released("database-v5.db", tmp_path)
    parent = world.collector(**FLAGS)
    url = f"{parent.url}/api/v1/write"
    execute(db, f"UPDATE feed SET name = '{url}'")  # The port differs in each run.
    world.collector(db=db, forward=url, detect_interval=0, **FLAGS)
    wait_for(lambda: [row["timestamps"] for row in parent.export("kept")]
             == [[time_of(i) for i in range(850, ROUNDS)]] * len(SHAPES), "the backlog")


def test_a_released_database_opens_whole(world, tmp_path):
    db = released("database-v5.db", tmp_path)
    collector = world.collector(db=db, detect_interval=0, **FLAGS)
    for _ in "as released", "as sealed by this version":
        assert {row["metric"]["shape"]: (row["timestamps"], row["values"])
                for row in collector.export('kept{host="größe"}')} == {
            name: ([time_of(i) for i in range(ROUNDS)], [shape(i) for i in range(ROUNDS)])
            for name, shape in SHAPES.items()}
        assert [collector.value("ended", START_MS / 1000 + after) for after in (0, 1)] == [1, None]
        assert [collector.value(query, START_MS / 1000)
                for query in ("count(wide)", 'wide{n="777"}')] == [WIDE, 777]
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
            write_databases(writing, sys.argv[1])
        finally:
            writing.close()
