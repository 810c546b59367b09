"""Damage to the database file is reported, and costs no more than what it hit."""

import http.client
import json
import shutil
import socket
import sqlite3
from contextlib import closing
from random import Random

import pytest

from harness import ROOT, free_port, now_ms, run, wait_for
from harness.backfill import DAY, MIB, after_passes, history, own_figure
from harness.database import execute

PAGE = 4096
SERIES, BLOCK = 1100, 512
SMALL_PUSHES = 300
SEALED, JOURNALLED = SERIES * 2, SMALL_PUSHES - 1 + 100 * 15
REMEDY = "tidemark backup --salvage"


def noise(name, series, rounds):
    rng, start_ms = Random(name), now_ms() - 60_000
    return "".join(f'{name}{{n="{n:04}"}} {rng.random()} {start_ms + i * 1000}\n'
                   for i in range(rounds) for n in range(series))


def flip_within(db, statement):
    """Flips a bit of the blob that the statement gives, in the file itself."""
    [(blob,)] = execute(db, statement)
    content = bytearray(db.read_bytes())
    content[content.index(blob[-40:]) + 1] ^= 2
    db.write_bytes(content)


def what_is_left(collector, match):
    reply = collector.get("/api/v1/export", match=match, partial="true").expect(200)
    return [json.loads(line) for line in reply.body.splitlines()]


def count_samples(collector):
    return sum(len(row["values"]) for row in what_is_left(collector, '{n!=""}'))


@pytest.fixture(scope="module")
def sound(module_world):
    """A file with a segment of three blocks, and a journal of many small rows and a large one."""
    collector = module_world.collector(detect_interval=0)
    collector.push("# HELP sealed Noise.\n" + noise("sealed", SERIES, 2))
    collector.restart()
    for push in range(SMALL_PUSHES):
        collector.push(noise("large", 100, 15) if push == 100 else noise(f"small{push}", 1, 1))
    path = module_world.folder / "sound.db"
    run("tidemark", "backup", collector.db, path, check=True)
    return path


@pytest.fixture
def db(sound, tmp_path):
    return shutil.copy(sound, tmp_path / "damaged.db")


def pages_of(db, condition):
    return [page for (page,) in execute(db, f"SELECT pageno FROM dbstat WHERE {condition}")]


def copy_without_page(sound, page, folder):
    content = bytearray(sound.read_bytes())
    content[(page - 1) * PAGE:page * PAGE] = bytes(PAGE)
    db = folder / f"without-{page}.db"
    db.write_bytes(content)
    assert run("tidemark", "check", db).returncode == 1
    return db


def count_rows(db, table):
    return execute(db, f"SELECT count(*) FROM {table}")[0][0]


def salvage(db, loss):
    """`loss` is what the command must say that it left out, or None."""
    copy = db.with_suffix(".salvaged")
    result = run("tidemark", "backup", "--salvage", db, copy)
    assert result.returncode == bool(loss), result.stdout + result.stderr
    assert not loss or loss in result.stdout
    assert run("tidemark", "check", copy).returncode == 0
    return copy


def test_salvaging_a_sound_file_copies_every_row(collector):
    collector.push(noise("sealed", SERIES, 2))
    collector.restart().push(noise("journalled", 1, 1))
    for text in "deployed", "mistyped":
        collector.post("/api/v1/marks", json={"text": text}).expect(200)
    collector.delete("/api/v1/marks/2").expect(200)
    with closing(sqlite3.connect(collector.db)) as db, \
            closing(sqlite3.connect(salvage(collector.db, None))) as copy:
        assert sorted(copy.iterdump()) == sorted(db.iterdump())


def test_a_damaged_page_of_the_journal_costs_only_its_rows(world, sound, tmp_path):
    leaves = pages_of(sound, "name = 'journal' AND pagetype = 'leaf' ORDER BY path")
    overflow = pages_of(sound, "name = 'journal' AND pagetype = 'overflow' ORDER BY path")
    assert len(leaves) > 3 and len(overflow) > 1
    for page in leaves[:-1] + overflow:
        db = copy_without_page(sound, page, tmp_path)
        assert "of the journal" in run("tidemark", "check", db).stdout
        assert run("tidemark", "sql", db, "SELECT count(*) FROM samples").returncode == 1
        [(lost,)] = execute(sound, f"SELECT max(ncell, 1) FROM dbstat WHERE pageno = {page}")
        assert count_rows(salvage(db, "table journal"), "journal") == SMALL_PUSHES - lost
        collector = world.collector(db=db, detect_interval=0)
        assert "of the journal" in collector.log()
        assert own_figure(collector, "damaged_blocks_total") > 0
        assert len(what_is_left(collector, "sealed")) == SERIES
        assert len(what_is_left(collector, '{__name__=~"small.+"}')) > SMALL_PUSHES * 2 / 3
        readable = count_samples(collector)
        collector.push('later{n="1"} 1\n')
        assert count_samples(collector.restart()) == readable + 1
        collector.stop()


def test_forwarding_goes_on_past_a_damaged_page(world, tmp_path):
    port = free_port()
    flags = {"forward": f"http://127.0.0.1:{port}/api/v1/write", "detect_interval": 0}
    edge = world.collector(**flags)
    for push in range(SMALL_PUSHES):
        edge.push(noise(f"small{push}", 1, 1))
    run("tidemark", "backup", edge.db, tmp_path / "waiting.db", check=True)
    edge.stop()
    leaf = pages_of(tmp_path / "waiting.db", "name = 'journal' AND pagetype = 'leaf'")[1]
    edge = world.collector(db=copy_without_page(tmp_path / "waiting.db", leaf, tmp_path), **flags)
    parent = world.collector(port=port)
    wait_for(lambda: count_samples(parent) == count_samples(edge) > 0, "all that is readable")
    assert "were not forwarded" in edge.log()


def test_misplaced_and_damaged_pages_together_hang_no_reader(sound, tmp_path):
    leaves = pages_of(sound, "name = 'journal' AND pagetype = 'leaf' ORDER BY path")
    db = copy_without_page(sound, leaves[3], tmp_path)
    content = bytearray(db.read_bytes())
    content[(leaves[2] - 1) * PAGE:leaves[2] * PAGE] = content[(leaves[0] - 1) * PAGE:][:PAGE]
    db.write_bytes(content)
    assert run("tidemark", "check", db).returncode == 1
    assert count_rows(salvage(db, "table journal"), "journal") > SMALL_PUSHES / 2


def refuse_and_salvage(world, db, loss):
    """Returns how many samples the remedy leaves, once a seal has shown that they stay."""
    before = db.read_bytes()[100:]
    result = run("tidemark-collector", "--db", db, "--listen", f"127.0.0.1:{free_port()}")
    assert result.returncode == 1 and str(db) in result.stderr and REMEDY in result.stderr
    assert db.read_bytes()[100:] == before and run("tidemark", "check", db).returncode == 1
    collector = world.collector(db=salvage(db, loss), detect_interval=0)
    readable = count_samples(collector)
    collector.push('later{n="1"} 1\n')
    assert count_samples(collector.restart()) == readable + 1
    return readable


@pytest.mark.parametrize("table, which, loss", [
    ("sqlite_schema", "AND pageno = 1", None), ("segment", "", None),
    ("setting", "", "table setting"), ("journal", "AND pagetype = 'internal'", None)])
def test_a_page_that_cannot_be_skipped_gets_a_remedy(world, sound, tmp_path, table, which, loss):
    db = copy_without_page(sound, pages_of(sound, f"name = '{table}' {which}")[0], tmp_path)
    assert refuse_and_salvage(world, db, loss) == SEALED + JOURNALLED


def test_a_file_that_was_cut_short_gets_a_remedy(world, db):
    [(table, rows)] = execute(db, "SELECT name, ncell FROM dbstat ORDER BY pageno DESC LIMIT 1")
    db.write_bytes(db.read_bytes()[:-PAGE])
    lost = rows if table == "journal" else 0
    assert (refuse_and_salvage(world, db, "table journal" if lost else None)
            == SEALED + JOURNALLED - lost)


def test_a_salvage_reads_the_wal_of_a_crashed_collector(world):
    collector = world.collector(detect_interval=0)
    collector.push(noise("sealed", SERIES, 2))
    collector.restart().push(noise("journalled", 10, 1))
    collector.kill()
    with collector.db.open("r+b") as file:
        file.write(bytes(PAGE))
    assert count_samples(world.collector(db=salvage(collector.db, None))) == SEALED + 10


@pytest.mark.parametrize("table", ["sqlite_schema", "segment", "part"])
def test_a_released_file_is_salvaged_without_its_structure(tmp_path, table):
    sound = shutil.copyfile(ROOT / "tests/fixtures/database-v5.db", tmp_path / "sound.db")
    root = pages_of(sound, f"name = '{table}' AND path = '/'")[0]
    copy = salvage(copy_without_page(sound, root, tmp_path), None)
    for question in "SELECT * FROM samples", "SELECT * FROM mark", "SELECT id FROM finding":
        assert (run("tidemark", "sql", copy, question, check=True).stdout
                == run("tidemark", "sql", sound, question, check=True).stdout)


def test_a_file_that_is_no_database_is_not_salvaged(tmp_path):
    (tmp_path / "noise").write_bytes(Random(1).randbytes(20 * PAGE))
    result = run("tidemark", "backup", "--salvage", tmp_path / "noise", tmp_path / "copy")
    assert result.returncode == 2 and "not a Tidemark database" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["noise"]


def test_a_loss_stays_on_record_until_a_salvage_accepts_it(world, db, tmp_path):
    flip_within(db, "SELECT data FROM journal ORDER BY length(data) DESC LIMIT 1")
    collector = world.collector(db=db, detect_interval=0).restart()
    assert count_rows(db, "journal") == 0
    assert "partial=true" in collector.get("/api/v1/export", match="large").expect(500).text
    assert count_samples(collector) == SEALED + JOURNALLED - 100 * 15
    for command in (["check", db], ["backup", db, tmp_path / "copy.db"],
                    ["sql", db, "SELECT count(*) FROM samples"],
                    ["query", "--collector", collector.url, "count(sealed)"]):
        assert run("tidemark", *command).returncode == 1, command
    copy = salvage(db, None)
    assert "row 101 of the journal" in run("tidemark", "check", copy).stdout
    assert len(world.collector(db=copy).export("sealed")) == SERIES


@pytest.mark.parametrize("damage", [
    "id = id + 1", "last_head = last_head + 1", "blocks = blocks + 1", "checksum = NULL"])
def test_a_segment_that_has_lost_its_identity_is_not_acted_on(world, db, damage):
    execute(db, f"UPDATE segment SET {damage}")
    assert refuse_and_salvage(world, db, None) == SEALED + JOURNALLED


def test_every_way_of_reading_warns_of_a_damaged_block_and_gives_the_rest(world, db):
    flip_within(db, "SELECT data FROM part ORDER BY id LIMIT 1")
    result = run("tidemark", "check", db)
    assert result.returncode == 1 and "block 0 of segment 1 is damaged" in result.stdout
    assert run("tidemark", "sql", db, "SELECT count(*) FROM samples").returncode == 1

    collector = world.collector(db=db)
    assert collector.value("count(sealed)") == SERIES - BLOCK
    assert len(what_is_left(collector, "sealed")) == SERIES - BLOCK
    assert "damage" in collector.get("/api/v1/export", match="sealed").expect(500).text
    assert "damaged" in collector.log()
    for path, params in [("query", {"query": "sealed"}), ("series", {"match": "sealed"}),
                         ("label/n/values", {"match": "sealed"}), ("labels", {"match": "sealed"})]:
        [warning] = collector.get(f"/api/v1/{path}", **params).json()["warnings"]
        assert "damaged" in warning
    for path in "/api/v1/export", "/metrics", "/federate":
        headers = collector.get(path, match="sealed", partial="true").headers
        assert "damaged" in headers["X-Tidemark-Warning"]
        assert "X-Tidemark-Warning" not in collector.get(path, match="large").headers
    salvage(db, f"{BLOCK * 2} of the {SEALED} samples")


def test_a_long_export_is_cut_short_or_warns_in_its_trailer(world):
    collector = world.collector()
    collector.push(noise("sealed", SERIES, 20))
    collector.stop()
    flip_within(collector.db, "SELECT data FROM part ORDER BY id LIMIT 1 OFFSET 1")
    with pytest.raises((http.client.IncompleteRead, ConnectionResetError)):
        collector.start().export("sealed")
    with socket.create_connection(("127.0.0.1", collector.port)) as connection:
        connection.sendall(b"GET /api/v1/export?match[]=sealed&partial=true HTTP/1.1\r\n"
                           b"Host: localhost\r\nConnection: close\r\n\r\n")
        reply = connection.makefile("rb").read()
    assert b"\r\n0\r\nX-Tidemark-Warning: damaged" in reply[-200:]


def test_pages_and_detectors_go_on_beside_a_damaged_block(world):
    def programs(host, value, count):
        return [history("program_anonymous_bytes", {"host": host, "program": f"app{n}"}, value,
                        DAY, 600) for n in range(count)]

    loader = world.collector(detect_interval=0)
    loader.write(programs("a", MIB, BLOCK) + programs("b", lambda t: 100 * MIB + 1e4 * t, 1))
    loader.stop()
    flip_within(loader.db, "SELECT data FROM part ORDER BY id LIMIT 1")
    collector = world.collector(db=loader.db, detect_interval="50ms")
    wait_for(lambda: {(f["kind"], f["labels"].get("host")) for f in after_passes(collector)}
             == {("leak", "b"), ("collector_trouble", None)}, "the leak, and word of the damage")
    for route in "hosts", "programs", "changes":
        reply = collector.get(f"/api/v1/{route}").expect(200).json()
        assert reply["data"] and "damaged" in reply["warnings"][0]


@pytest.mark.parametrize("damage", ["page_keys = x'016e0439393939'", "max_ms = min_ms - 1"])
def test_a_damaged_segment_index_hides_nothing_and_is_mended(world, db, damage):
    execute(db, f"UPDATE segment SET {damage}")
    result = run("tidemark", "check", db)
    assert result.returncode == 1 and "segment 1 fails its checksum" in result.stdout
    collector = world.collector(db=db, retention=0)
    assert collector.value('count(sealed{n="0005"})') == 1 and "segment 1" in collector.log()
    wait_for(lambda: run("tidemark", "check", db).returncode == 0, "a rewrite")
    assert len(collector.export("sealed")) == SERIES
