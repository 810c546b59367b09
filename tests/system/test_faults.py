"""Kills, full and slow disks, and clients that stall. TIDEMARK_KILLS sets the number of kills."""

import http.client
import json
import os
import random
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from harness import now_ms, program, require, run, wait_for

KILLS = int(os.environ.get("TIDEMARK_KILLS", 20))
SERIES = 200


def value_of(time_ms, n):
    return hash((time_ms, n)) % 10**9 / 7


class Sender(threading.Thread):
    """Pushes numbered rounds until told to stop, or until the collector is gone."""

    def __init__(self, collector, name, next_ms, most=100_000):
        super().__init__()
        self.collector, self.name, self.next_ms, self.most = collector, name, next_ms, most
        self.acknowledged, self.stopping = [], False
        self.start()

    def run(self):
        while not self.stopping and len(self.acknowledged) < self.most:
            self.next_ms += 1
            body = "".join(f'{self.name}{{n="{n}"}} {value_of(self.next_ms, n)} {self.next_ms}\n'
                           for n in range(SERIES))
            try:
                if self.collector.push(body, expect=None).status == 204:
                    self.acknowledged.append(self.next_ms)
            except (OSError, http.client.HTTPException):
                return

    def finish(self):
        self.stopping = True
        self.join()
        return self.acknowledged


def stored_times(collector, name):
    """The times of a metric, of which every series must have every one, with its right value."""
    rows = collector.export(f'{name}{{n=~"0|77|{SERIES - 1}"}}')
    for row in rows:
        n = int(row["metric"]["n"])
        assert row["values"] == [value_of(time_ms, n) for time_ms in row["timestamps"]]
    return [row["timestamps"] for row in rows]


def setting(db, query):
    (row,) = json.loads(run(program("tidemark"), "sql", "--json", db, query).stdout)
    return next(iter(row.values()))


def test_no_acknowledged_sample_is_lost_to_sigkill(world):
    """Every start seals, seals pile up into merges, and backfill keeps expiry at work."""
    rng = random.Random(1)
    collector = world.collector(min_interval=0, source_rate=0, retention="2h")
    next_ms, acknowledged = now_ms() - 600_000, []
    for _ in range(KILLS):
        almost_expired = now_ms() - 7_200_000 + 300
        collector.push("".join(f'brief{{n="{n}"}} 1 {almost_expired}\n' for n in range(SERIES)))
        if rng.random() < 0.3:
            collector.kill()
            collector.start()  # A segment with nothing else, which will expire.
        sender = Sender(collector, "kept", next_ms, most=60)
        time.sleep(rng.random() ** 2 * 0.1)
        if rng.random() < 0.3:
            collector.signal(signal.SIGTERM)  # The kill then lands in the last seal or vacuum.
            time.sleep(rng.random() * 0.02)
        collector.kill()
        acknowledged += sender.finish()
        next_ms = sender.next_ms
        run(program("tidemark"), "check", collector.db)
        if rng.random() < 0.5:
            early = world.spawn(*collector.command)  # Dies in its replay, seal, merge or expiry.
            time.sleep(rng.random() * 0.06)
            early.kill()
        collector.start()
        if acknowledged:
            first, *others = stored_times(collector, "kept")
            assert others == [first, first] and set(acknowledged) <= set(first)

    total = setting(collector.db, "SELECT count(*) FROM samples WHERE name = 'kept'")
    assert total == len(first) * SERIES
    seals = setting(collector.db, "SELECT value FROM setting WHERE name = 'sealed_head'")
    assert setting(collector.db, "SELECT count(*) FROM segment") < seals


@pytest.fixture(scope="module")
def slow_disk(tmp_path_factory):
    library = tmp_path_factory.mktemp("slow_disk") / "slow_disk.so"
    run(require("cc"), "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_disk.c"))
    return {"LD_PRELOAD": str(library)}


def test_a_full_disk_refuses_pushes_until_there_is_room(world, slow_disk, tmp_path):
    flag = tmp_path / "full"
    collector = world.collector(env=slow_disk | {"FULL_DISK_FLAG": str(flag)})
    collector.push("before 1\n")
    flag.touch()
    assert "disk is full" in collector.push("refused 1\n", expect=503).text
    assert collector.get("/-/ready").status == 503
    assert collector.get("/-/healthy").status == 200
    assert collector.value("before") == 1

    flag.unlink()
    wait_for(lambda: collector.get("/-/ready").status == 200, "readiness without a push")
    collector.push("after 1\n")
    collector.kill()
    collector.start()
    assert [collector.value(name) for name in ("before", "refused", "after")] == [1, None, 1]


def test_a_push_that_the_disk_refused_folds_nothing_and_takes_no_place(world, slow_disk, tmp_path):
    flag = tmp_path / "full"
    collector = world.collector(env=slow_disk | {"FULL_DISK_FLAG": str(flag)}, source_series=2,
                                fold="sum without (slot) (size)", fold_interval="100ms")
    flag.touch()
    collector.push('size{slot="1"} 700\nrefused 1\n', expect=503)
    collector.push('size{slot="2"} 70\n', expect=503)
    flag.unlink()
    wait_for(lambda: collector.get("/-/ready").status == 200, "readiness")
    collector.push('size{slot="3"} 7\nkept 1\n')
    [folded] = wait_for(lambda: collector.export("size"), "the aggregate")
    assert set(folded["values"]) == {7} and collector.value("kept") == 1


def wal_bytes(collector):
    return Path(f"{collector.db}-wal").stat().st_size


def bulk(start_ms, rounds, series=1000):
    rng = random.Random(start_ms)
    times = range(start_ms, start_ms + rounds)
    return "".join(f'bulk{{n="{n}"}} {rng.random()} {at}\n' for n in range(series) for at in times)


def test_pushes_pass_stalled_clients_and_seals_on_a_slow_disk(world, slow_disk, tmp_path):
    collector = world.collector(min_interval=0, source_rate=0, query_workers=1, env=slow_disk)
    start_ms = now_ms() - 600_000
    collector.push(bulk(start_ms, 400))
    collector.restart()
    with socket.socket() as export, socket.socket() as upload:
        export.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        for client, request in (
                (export, "GET /api/v1/export?match[]=bulk HTTP/1.1\r\nHost: localhost\r\n\r\n"),
                (upload, "POST /api/v1/import/prometheus HTTP/1.1\r\nHost: localhost\r\n"
                         "Content-Length: 99\r\n\r\nhalf")):
            client.connect(("127.0.0.1", collector.port))
            client.sendall(request.encode())
        assert export.recv(12) == b"HTTP/1.1 200"

        sender = Sender(collector, "quiet", start_ms)
        body = bulk(start_ms + 1000, 200)
        for part in range(12):  # Some 25 MB of journal, and two seals.
            collector.push(body.replace("bulk", f"bulk{part}"))
            assert wal_bytes(collector) < 20 << 20
        run(program("tidemark"), "backup", collector.db, tmp_path / "copy.db")
        before = len(sender.acknowledged)
        wait_for(lambda: len(sender.acknowledged) > before, "pushes to go on")
        acknowledged = sender.finish()
    assert stored_times(collector, "quiet") == [acknowledged] * 3
    assert acknowledged == list(range(start_ms + 1, sender.next_ms + 1))
    assert setting(collector.db, "SELECT count(*) FROM segment") > 1


def test_sigterm_under_load_exits_cleanly(world, slow_disk):
    collector = world.collector(min_interval=0, source_rate=0, env=slow_disk)
    senders = [Sender(collector, f"load{i}", now_ms() - 600_000, most=2000) for i in range(4)]
    wait_for(lambda: all(len(sender.acknowledged) > 10 for sender in senders), "load")
    assert collector.stop() == 0
    acknowledged = [sender.finish() for sender in senders]
    assert [path.name for path in collector.db.parent.glob(collector.db.name + "*")] == [
        collector.db.name]
    collector.start()
    for sender, times in zip(senders, acknowledged):
        assert set(times) <= set(stored_times(collector, sender.name)[0])
