"""A collector on a real disk that runs out: it says so, and every way of making room works."""

import contextlib
import os
import random
import subprocess

import pytest

from harness import now_ms, run, wait_for

DAY_MS = 86_400_000
ROUNDS, HOSTS = 500, 40


@pytest.fixture
def disk(world, tmp_path):
    """Twelve MiB of its own."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if os.getuid() != 0 or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=12m", "x", folder]):
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.check_call(["umount", "--lazy", folder])


def push_noise(collector, start_ms):
    """Half of it is of the host named large."""
    rng = random.Random(start_ms)
    return collector.push("".join(
        f'noise{{host="{"large" if n % 2 else n}",n="{n}"}} {rng.random()} {start_ms + i * 1000}\n'
        for i in range(ROUNDS) for n in range(HOSTS)), expect=None)


def is_ready(collector):
    return collector.get("/-/ready").status == 200


def take_the_rest(disk):
    with contextlib.suppress(OSError), (disk / "other").open("ab", buffering=0) as other:
        while other.write(bytes(4096)):
            pass


@pytest.fixture
def full(world, disk, tmp_path):
    """A collector with 3 MiB of old samples, on a disk that another program has then filled."""
    (tmp_path / "admin").write_text("secret-admin-token\n")
    collector = world.collector(db=disk / "tidemark.db", source_rate=0, detect_interval="200ms",
                                admin_token_file=tmp_path / "admin")
    collector.token = "secret-admin-token"
    for part in range(20):
        push_noise(collector, now_ms() - 30 * DAY_MS + part * DAY_MS).expect(204)
    collector.restart()
    wait_for(lambda: take_the_rest(disk) or not is_ready(collector), "the disk to be full")
    return collector


def test_a_purge_frees_space_on_a_full_disk(full, disk):
    wait_for(lambda: take_the_rest(disk) or full.push("late 1\n", expect=None).status == 503)
    full.post("/api/v1/marks", json={"text": "still written"}).expect(200)
    wait_for(lambda: "collector_trouble" in [found["kind"] for found in full.api("findings")])
    before = full.db.stat().st_size
    assert full.delete("/api/v1/hosts/large", purge="true").status in (200, 204)
    wait_for(lambda: full.db.stat().st_size < before * 0.6 and is_ready(full), "room")
    full.push("late 2\n")
    assert len(full.export("noise")) == HOSTS // 2
    assert run("tidemark", "check", full.db).returncode == 0


@pytest.mark.parametrize("limit", [{"retention": "15d"}, {"max_db_size": "1MiB"}])
def test_a_smaller_limit_frees_space_on_a_full_disk_without_the_grace(world, full, disk, limit):
    full.stop()
    before = full.db.stat().st_size
    later = world.collector(db=full.db, **limit)
    wait_for(lambda: full.db.stat().st_size < before / 2 and is_ready(later), "room")
    later.push("late 1\n")
    kept = later.export("noise")
    assert len(kept) == HOSTS and len(kept[0]["values"]) >= 4 * ROUNDS


def test_pushes_alone_cannot_wedge_it(world, disk):
    collector = world.collector(db=disk / "tidemark.db", source_rate=0, detect_interval=0)
    start_ms, taken = now_ms() - 30 * DAY_MS, 0
    while (reply := push_noise(collector, start_ms + taken * ROUNDS * 1000)).status == 204:
        taken += 1
        assert taken < 100
    assert reply.status == 503 and "full" in reply.text
    collector.stop()
    assert f"samples: {taken * ROUNDS * HOSTS}" in run(
        "tidemark", "sql", collector.db,
        "SELECT 'samples: ' || count(*) FROM samples WHERE name = 'noise'").stdout
    later = world.collector(db=collector.db, retention="1d", trim_now=True)
    wait_for(lambda: collector.db.stat().st_size < 1 << 20, "room")
    later.push("late 1\n")
