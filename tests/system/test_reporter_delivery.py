"""What becomes of samples when the collector is away, slow, unwilling, or keeps another time."""

import shutil
import signal
import ssl
import struct
import subprocess
import threading
import zlib
from pathlib import Path

import pytest
from reporter_sink import Sink, sink_fixture  # noqa: F401

from harness import free_port, now_ms, require, run, wait_for

FIXTURES = Path(__file__).parent.parent / "fixtures"


@pytest.fixture
def reporter(world):
    """Starts a reporter that has nothing to scan, so that its batches are small and quick."""
    empty = world.folder / "empty"
    empty.mkdir()
    defaults = {"interval": "100ms", "proc_root": empty, "cgroup_root": empty}
    return lambda collector, **settings: world.reporter(collector, **defaults | settings)


def batches_in(spool):
    return sorted(spool.glob("*.batch"))


def wait_until_drained(sink):
    return sink.until(lambda samples: samples.time_ms > now_ms() - 1000
                      and samples.value("reporter_push_failures_total")
                      and samples.value("reporter_spool_batches") == 0, "the spool to drain")


def test_after_an_outage_fresh_samples_go_first_and_none_is_lost(reporter, sink):
    sink.answer = lambda samples: 503
    reporter(sink)
    wait_for(lambda: len({push.samples.time_ms for push in sink.pushes}) >= 8, "failed pushes")
    sink.answer = lambda samples: 204
    wait_until_drained(sink)

    times = [samples.time_ms for samples in sink.taken()]
    assert {push.samples.time_ms for push in sink.pushes if push.status == 503} <= set(times)
    assert len(times) == len(set(times))
    assert times != sorted(times)


def test_retry_after_is_obeyed(reporter, sink):
    sink.answer = lambda samples: 204 if sink.pushes else 429
    reporter(sink)
    wait_until_drained(sink)
    assert sink.pushes[1].arrived - sink.pushes[0].arrived >= 0.99
    assert sink.pushes[0].samples.time_ms in [samples.time_ms for samples in sink.taken()]


@pytest.mark.parametrize("status", [400, 500])
def test_a_batch_that_is_never_taken_blocks_no_other(reporter, sink, status):
    def answer(samples):
        if len(sink.pushes) < 3:
            return 503
        return status if samples.time_ms == sink.pushes[0].samples.time_ms else 204

    sink.answer = answer
    reporter(sink)
    assert wait_until_drained(sink).value("reporter_dropped_batches_total", reason="refused") == 1
    assert sink.pushes[1].samples.time_ms in [samples.time_ms for samples in sink.taken()]


@pytest.mark.parametrize("answer, cause", [
    ((200, b"<!DOCTYPE html><p>Sign in"), "HTTP 200 with a web page"),
    ((200, b"Down for maintenance"), "HTTP 200 to any path"),
    ((200, b""), "HTTP 200 to any path"),
    ((400, b"Client sent an HTTP request to an HTTPS server.\n"), "HTTP 400 Client sent"),
    ((302, b"", [("Location", "/login?key=hunter2")]), "/login"),
])
def test_what_is_no_collector_costs_no_batch(world, reporter, sink, answer, cause):
    sink.answer_get = sink.answer_post = lambda _: answer
    spool = world.folder / "spool"
    process = reporter(sink, spool=spool)
    wait_for(lambda: len(batches_in(spool)) >= 4, "waiting batches")
    assert process.log().count(cause) == 1 and "hunter2" not in process.log()
    check = run("tidemark-reporter", "--check", "--collector", sink.url)
    assert check.returncode == 1 and cause in check.stdout

    sink.answer_post = None
    assert wait_until_drained(sink).value("reporter_dropped_batches_total") == 0
    assert min(samples.value("reporter_push_failures_total") for samples in sink.taken()) == 0


@pytest.mark.parametrize("answer", [(200, b'{"status":"success"}'), (202, b"")])
def test_a_receiver_need_not_answer_204(reporter, sink, answer):
    taken, asked = [], []
    sink.answer_get = lambda path: asked.append(path) or (404,)
    sink.answer_post = lambda samples: taken.append(samples) or answer
    reporter(sink)
    wait_for(lambda: len(taken) >= 4, "pushes")
    assert taken[-1].value("reporter_push_failures_total") == 0
    assert asked.count("/-/no-such-page") == 1


def test_each_cause_of_an_outage_is_logged_once(reporter):
    port = free_port()
    process = reporter(f"http://127.0.0.1:{port}")
    wait_for(lambda: "cannot push" in process.log(), "the first cause")
    with Sink(port) as sink:
        sink.answer = lambda samples: 401 if len(sink.pushes) % 2 else 503
        wait_for(lambda: len(sink.pushes) >= 6, "failed pushes")
        assert [process.log().count(cause) for cause in ("HTTP 401", "HTTP 503")] == [1, 1]


def test_a_collector_that_hangs_delays_neither_sampling_nor_stopping(world, reporter, sink):
    release = threading.Event()
    sink.answer = lambda samples: release.wait(60) and 503
    spool = world.folder / "spool"
    process = reporter(sink, spool=spool)
    wait_for(lambda: len(batches_in(spool)) >= 3, "overtaken batches")
    process.signal(signal.SIGTERM)
    assert process.wait(timeout=15) == 0
    release.set()


def test_the_disk_spool_is_bounded_and_survives_a_kill_and_a_torn_file(world, reporter):
    port, spool = free_port(), world.folder / "spool"
    process = reporter(f"http://127.0.0.1:{port}", spool=spool, spool_size="5KiB")
    wait_for(lambda: batches_in(spool) and int(batches_in(spool)[0].stem, 16) > 4, "a full spool")
    process.kill()
    files = batches_in(spool)
    assert len(files) >= 3 and sum(file.stat().st_size for file in files) <= 5 << 10
    files[-1].write_bytes(files[-1].read_bytes()[:-1])

    restarted_ms = now_ms()
    with Sink(port) as sink:
        reporter(sink, spool=spool)
        sink.until(lambda samples: samples.value(
            "reporter_dropped_batches_total", reason="damaged") == 1, "the torn file")
        replayed = [samples for samples in sink.taken() if samples.time_ms < restarted_ms]
        assert len(replayed) == len(files) - 1
        assert replayed[-1].value("reporter_dropped_batches_total", reason="full") >= 1


def test_a_released_spool_is_delivered_whole(world, reporter, sink):
    spool = shutil.copytree(FIXTURES / "spool-v2", world.folder / "spool")
    reporter(sink, spool=spool)
    wait_for(lambda: not batches_in(spool), "the spool to drain")
    old = [samples for samples in sink.taken() if samples.find("reporter_info", host="fixture")]
    assert [samples.value("updates_total") for samples in old] == [None, 1, 2, 3]
    assert any('# STALE tidemark_updates_total{daemon="app",host="fixture",type="put"}'
               in samples.text for samples in sink.taken())


def test_series_that_vanished_during_a_restart_go_stale(world, reporter, sink):
    spool = world.folder / "spool"
    first = reporter(sink, spool=spool, exec="echo old_version 1")
    sink.until(lambda samples: samples.value("old_version"), "the old series")
    first.stop()
    seen = len(sink.pushes)
    reporter(sink, spool=spool)
    [text] = wait_for(lambda: {push.samples.text for push in sink.pushes[seen:] if
                               '# STALE old_version{host="test-host"}' in push.samples.text},
                      "the marker")
    assert "# STALE tidemark_reporter_interval_seconds" not in text


@pytest.mark.parametrize("ahead_s", [3600, -3600])
def test_a_wrong_clock_is_corrected_also_in_batches_from_before_contact(world, reporter, ahead_s):
    port, spool, started_ms = free_port(), world.folder / "spool", now_ms()
    process = reporter(f"http://127.0.0.1:{port}", spool=spool)
    wait_for(lambda: len(batches_in(spool)) >= 2, "spooled batches")
    process.restart()
    wait_for(lambda: len(batches_in(spool)) >= 6, "more, from a second run")
    with Sink(port, clock_ahead_s=ahead_s) as sink:
        latest = sink.until(lambda samples: samples.value("reporter_clock_offset_seconds")
                            and samples.value("reporter_spool_batches") == 0, "the offset")
        assert latest.value("reporter_clock_offset_seconds") == pytest.approx(ahead_s, abs=3)
        for samples in sink.taken():
            assert started_ms - 3000 < samples.time_ms - ahead_s * 1000 < now_ms() + 3000


def test_by_default_a_backlog_outlives_a_stop_and_goes_to_its_own_collector(world, reporter, sink):
    port, home = free_port(), world.folder / "home"
    env = {"HOME": home, "XDG_STATE_HOME": ""}
    process = reporter(f"http://127.0.0.1:{port}", env=env)
    wait_for(lambda: len(list(home.glob(".local/state/tidemark/spool/test-host-*/*.batch"))) >= 3)
    process.stop()
    [spool] = home.glob(".local/state/tidemark/spool/*")
    waiting, stopped_ms = len(batches_in(spool)), now_ms()
    assert spool.stat().st_mode & 0o077 == 0

    reporter(sink, env=env)
    sink.next()
    with Sink(port) as own:
        reporter(own, env=env, host="another")
        own.next()
        assert len(batches_in(spool)) == waiting
        reporter(own.url + "/", env=env)
        wait_for(lambda: sum(samples.time_ms < stopped_ms for samples in own.taken()) == waiting)
    assert all(samples.time_ms > stopped_ms for samples in sink.taken())


def test_without_a_usable_home_it_runs_and_says_what_a_stop_loses(world, reporter, sink):
    (world.folder / "file").touch()
    sink.answer = lambda samples: 503
    process = reporter(sink, env={"XDG_STATE_HOME": world.folder / "file"})
    wait_for(lambda: len(sink.pushes) >= 2, "failed pushes")
    assert process.stop() == 0
    assert "give --spool" in process.log() and "waited in memory are lost" in process.log()


def test_a_kill_spares_the_batch_on_which_the_collector_hangs(world, reporter, sink):
    release, stuck = threading.Event(), []
    sink.answer = lambda samples: stuck.append(samples.time_ms) or (release.wait(60) and 503)
    spool = world.folder / "spool"
    process = reporter(sink, spool=spool)
    wait_for(lambda: stuck and len(batches_in(spool)) >= 2, "overtaken batches")
    process.kill()
    sink.answer = lambda samples: 204
    release.set()
    process.start()
    wait_for(lambda: stuck[0] in [samples.time_ms for samples in sink.taken()], "that batch")


@pytest.mark.parametrize("jump_s", [73 * 365 * 86400, -55 * 365 * 86400, 3600])
def test_a_jump_of_the_collectors_clock_moves_and_loses_no_sample(world, reporter, sink, jump_s):
    spool, started_ms, skipped = world.folder / "spool", now_ms(), []
    sink.answer = lambda samples: (sink.clock_ahead_s and skipped.append(samples.time_ms)) or 204
    process = reporter(sink, spool=spool)
    sink.next()
    sink.clock_ahead_s = jump_s
    wait_for(lambda: "clock seems wrong" in process.log() and len(batches_in(spool)) >= 2)
    process.restart()
    waiting = len(batches_in(spool))
    wait_for(lambda: len(batches_in(spool)) >= waiting + 2, "a second run to wait too")
    assert len(skipped) <= 1

    seen, sink.clock_ahead_s = len(sink.pushes), 0
    wait_until_drained(sink)
    resent = {push.samples.time_ms for push in sink.pushes[seen:]}
    assert len(resent) >= waiting + 2 and set(skipped) <= resent
    assert all(started_ms <= samples.time_ms <= now_ms() for samples in sink.taken())


def test_batches_from_before_a_reboot_are_corrected_too(world, reporter):
    port, spool, started_ms = free_port(), world.folder / "spool", now_ms()
    process = reporter(f"http://127.0.0.1:{port}", spool=spool)
    wait_for(lambda: len(batches_in(spool)) >= 3, "spooled batches")
    process.stop()
    for file in (old := batches_in(spool)):
        record = file.read_bytes()
        rest = record[16:24] + b"earlier!" + record[32:]
        file.write_bytes(record[:12] + struct.pack("<I", zlib.crc32(rest)) + rest)

    with Sink(port, clock_ahead_s=3600) as sink:
        process.start()
        wait_for(lambda: not any(file.exists() for file in old), "the spool to drain")
        assert len(sink.taken()) > len(old)
        for samples in sink.taken():
            assert started_ms - 3000 < samples.time_ms - 3_600_000 < now_ms() + 3000


def test_tls_and_a_token_that_is_mended_lose_nothing(world, reporter):
    cert, key, right, ours = (world.folder / name for name in ("cert", "key", "right", "ours"))
    subprocess.run([require("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                    "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out",
                    cert], check=True, capture_output=True)
    right.write_text("the-right-token\n")
    ours.write_text("the-wrong-token\n")
    collector = world.collector(tls_cert=cert, tls_key=key, write_token_file=right, min_interval=0,
                                tls=ssl.create_default_context(cafile=cert))

    def check(*flags):
        return run("tidemark-reporter", "--check", "--collector", collector.url, *flags)

    untrusted = check("--token-file", right)
    assert untrusted.returncode == 1 and "--ca-file" in untrusted.stdout
    refused = check("--token-file", ours, "--ca-file", cert)
    assert refused.returncode == 1 and "--token-file" in refused.stdout
    assert check("--token-file", right, "--ca-file", cert).returncode == 0

    process = reporter(collector, token_file=ours, ca_file=cert)
    wait_for(lambda: "HTTP 401" in process.log(), "the refusal")
    ours.write_text("\ufeffthe-right-token\r\n")
    process.signal(signal.SIGHUP)
    wait_for(lambda: collector.value("min_over_time(tidemark_reporter_push_failures_total[5m])")
             == 0, "the first batch")
    assert "-token" not in process.log()
