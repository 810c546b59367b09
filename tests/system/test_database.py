"""The database file as an operator meets it: refusals, limits, backup, check and sql."""

import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import free_port, now_ms, program, run, wait_for
from harness.database import execute

DAY_MS = 86_400_000


def tidemark(*arguments):
    return run(program("tidemark"), *arguments, check=False)


def sql(db, statement):
    return json.loads(run(program("tidemark"), "sql", "--json", db, statement).stdout)


def noise(name, start_ms, rounds, series=20):
    rng = random.Random(start_ms)
    return "".join(f'{name}{{n="{n}"}} {rng.random()} {start_ms + i * 1000}\n'
                   for i in range(rounds) for n in range(series))


def refusal(db):
    before = db.read_bytes(), sorted(db.parent.glob(db.name + "*"))
    result = run(program("tidemark-collector"), "--db", db,
                 "--listen", f"127.0.0.1:{free_port()}", check=False)
    assert (db.read_bytes(), sorted(db.parent.glob(db.name + "*"))) == before
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert str(db) in result.stderr
    return result.stderr


def test_a_second_collector_is_refused_under_any_name(collector, tmp_path):
    link = tmp_path / "link.db"
    link.symlink_to(collector.db)
    assert "in use by another collector" in refusal(collector.db)
    assert "in use by another collector" in refusal(link)
    collector.push("still_running 1\n")


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "foreign.db"
    text.write_text("not a database\n")
    execute(foreign, "CREATE TABLE theirs (x)")
    for path in text, foreign:
        assert "not a Tidemark database" in refusal(path)
        assert "not a Tidemark database" in tidemark("check", path).stderr


def test_a_newer_format_is_refused_and_left_alone(collector):
    collector.stop()
    execute(collector.db, "PRAGMA user_version = 9999")
    assert "newer Tidemark" in refusal(collector.db)


def test_a_format_that_was_never_released_is_refused_and_left_alone(collector):
    collector.stop()
    execute(collector.db, "PRAGMA user_version = 4")
    assert "no release" in refusal(collector.db)


def test_a_shorter_retention_hides_at_once_and_frees_only_when_told(world):
    first = world.collector()
    first.push(noise("old", now_ms() - 60 * DAY_MS, 3000) + noise("new", now_ms() - DAY_MS, 10))
    first.stop()
    before = first.db.stat().st_size

    second = world.collector(db=first.db, retention="7d")
    assert "old" not in second.api("label/__name__/values")
    wait_for(lambda: "--retention is now 7d, and was 90d" in second.log(), "the warning")
    second.stop()
    third = world.collector(db=first.db, retention="90d")
    assert len(third.export("old")) == 20
    third.stop()

    second = world.collector(db=first.db, retention="7d", trim_now=True)
    wait_for(lambda: first.db.stat().st_size < before / 3, "the file to shrink")
    assert len(second.export("new")) == 20


def test_the_limits_are_remembered_until_others_are_given(world):
    first = world.collector(retention="1y", max_db_size="2MiB")
    first.push(noise("old", now_ms() - 200 * DAY_MS, 1))
    first.kill()
    for flags, size in ({}, 2 << 20), ({"max_db_size": 0}, 0):
        later = world.collector(db=first.db, **flags)
        assert len(later.export("old")) == 20
        later.stop()
        assert execute(first.db, "SELECT value FROM setting WHERE name = 'max_bytes'") == [(size,)]


def test_a_size_without_its_unit_is_refused(tmp_path):
    result = run("tidemark-collector", "--db", tmp_path / "new.db", "--max-db-size", 500)
    assert result.returncode == 2 and "500 B is under the least size of 1MiB" in result.stderr


def test_other_users_can_read_neither_the_file_nor_a_backup(world, tmp_path):
    collector = world.collector()
    collector.kill()
    files = sorted(collector.db.parent.glob(collector.db.name + "*"))
    assert len(files) == 3 and not any(file.stat().st_mode & 0o027 for file in files)
    for file in files:
        file.chmod(0o644)  # as the first release made them
    collector.start()
    assert tidemark("backup", collector.db, tmp_path / "copy.db").returncode == 0
    modes = [file.stat().st_mode & 0o777 for file in files + [tmp_path / "copy.db"]]
    assert modes == [0o640, 0o640, 0o640, 0o600]


def test_someone_who_may_only_read_can_check_a_stopped_collectors_file(collector):
    collector.push("kept 1\n")
    collector.stop()
    reader = {"user": 65534, "group": 0, "extra_groups": []} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:  # The test's own is closed to other users.
        db = shutil.copy(collector.db, Path(folder) / "odd?name%41.db")
        command = shutil.copy(program("tidemark"), folder)
        db.chmod(0o440)
        db.parent.chmod(0o550)
        for arguments in ["check", db], ["sql", db, "SELECT * FROM samples"]:
            subprocess.run([command, *arguments], check=True, **reader)
        db.parent.chmod(0o700)


def test_a_push_is_told_what_was_stored_also_after_a_seal(collector):
    start_ms = now_ms() - DAY_MS
    assert collector.push(noise("sent", start_ms, 5)).headers["X-Tidemark-Stored"] == "100"
    headers = collector.restart().push(noise("sent", start_ms, 5)).headers
    assert (headers["X-Tidemark-Stored"], headers["X-Tidemark-Skipped"]) == ("0", "duplicate=100")
    wider = noise("sent", start_ms - 1000, 7) + "sent 1 1000\n"
    headers = collector.post("/api/v1/import/prometheus?exact=true", wider).expect(204).headers
    assert headers["X-Tidemark-Stored"] == "40"
    assert headers["X-Tidemark-Skipped"] == "too_old=1 duplicate=100"


def test_the_size_limit_keeps_the_newest(world):
    collector = world.collector(max_db_size="1MiB", source_rate=0)
    start_ms = now_ms() - DAY_MS
    for part in range(12):
        collector.push(noise("noise", start_ms + part * 1_000_000, 1000))
    wait_for(lambda: collector.db.stat().st_size <= 1 << 20
             and collector.export('noise{n="0"}')[0]["timestamps"][0] > start_ms, "old data to go")
    times = collector.export('noise{n="0"}')[0]["timestamps"]
    assert len(times) > 2000
    assert times == list(range(times[0], start_ms + 12_000_000, 1000))


@pytest.fixture
def half_sealed(world):
    """A running collector with samples both in blocks and in its journal."""
    collector = world.collector(retention=0)
    collector.push('size{host="a"} 0.1 1000\nsize{host="b"} 5 1000\nother 1 1000\n')
    collector.restart()
    collector.push('size{host="a"} 0.30000000000000004 2000\nsize{host="b"} NaN 2000\n'
                   '# STALE size{host="a"} 3000\n')
    return collector


def test_sql_reads_blocks_and_journal_while_the_collector_runs(half_sealed):
    rows = sql(half_sealed.db, "SELECT labels ->> 'host' AS host, time_ms, value FROM samples "
                               "WHERE name = 'size' ORDER BY 1, 2")
    assert [tuple(row.values()) for row in rows] == [
        ("a", 1000, 0.1), ("a", 2000, 0.30000000000000004), ("b", 1000, 5), ("b", 2000, None)]
    for condition, count in [("name = 'size' AND time_ms > 1000", 2), ("time_ms = 1000", 3),
                             ("name = 'other' OR time_ms <= 1000", 3), ("time_ms < 1000.5", 3),
                             ("name = 'SIZE' COLLATE NOCASE", 4), ("name IN ('x', 'other')", 1)]:
        found = sql(half_sealed.db, f"SELECT count(*) AS n FROM samples WHERE {condition}")
        assert found == [{"n": count}], condition
    table = tidemark("sql", half_sealed.db, "SELECT name, value FROM samples WHERE name = 'other'")
    assert table.stdout.split() == ["name", "value", "other", "1"]


@pytest.mark.parametrize("statement, cause", [
    ("DELETE FROM part", "only reads"), ("SELEC 1", "syntax error"),
    ("SELECT 1; SELECT 2", "exactly one"), (" ", "exactly one")])
def test_sql_names_what_it_refuses(collector, statement, cause):
    result = tidemark("sql", collector.db, statement)
    assert result.returncode == 2 and cause in result.stderr


def test_a_backup_of_a_running_collector_opens_whole(world, half_sealed, tmp_path):
    copy = tmp_path / "backups" / "copy.db"
    assert "No such file" in tidemark("backup", half_sealed.db, copy).stderr
    copy.parent.mkdir()
    assert tidemark("backup", half_sealed.db, copy).returncode == 0
    assert "exists already" in tidemark("backup", half_sealed.db, copy).stderr
    assert [tidemark("check", db).returncode for db in (half_sealed.db, copy)] == [0, 0]
    assert list(copy.parent.iterdir()) == [copy]
    assert world.collector(db=copy, retention=0).export("size") == half_sealed.export("size")


def test_a_backup_that_is_stopped_leaves_nothing(world, tmp_path):
    collector = world.collector()
    collector.stop()
    execute(collector.db, "REPLACE INTO setting VALUES ('ballast', zeroblob(200000000))")
    folder = tmp_path / "copies"
    folder.mkdir()
    with subprocess.Popen([program("tidemark"), "backup", collector.db, folder / "copy"]) as backup:
        wait_for(lambda: list(folder.glob("*-journal")), "the copy to begin", interval=0.001)
        backup.terminate()
    assert backup.returncode == -signal.SIGTERM and not list(folder.iterdir())
