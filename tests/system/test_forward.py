"""--forward: to another collector, to Prometheus, and to targets that fail."""

import http.server
import os
import signal
import threading

from harness import free_port, now_ms, parse_text, run, wait_for

WRITE = "/api/v1/write"


def figure(edge, name, target, path=WRITE):
    return next(value for metric, labels, value in parse_text(edge.get("/metrics").text)
                if metric == f"tidemark_collector_forward_{name}"
                and labels["target"] == target.url + path)


def times(server, name):
    """The times of a series' samples in any server with the query API."""
    result = server.query(f"{name}[1d]")
    return [round(time * 1000) for series in result for time, _ in series["values"]]


def test_a_parent_gets_what_the_edge_stores(world):
    parent = world.collector(min_interval=0)
    edge = world.collector(
        forward=parent.url + WRITE, fold="sum(slots)", fold_interval="200ms", source_series=4)
    start = (now_ms() // 1000 - 10) * 1000
    edge.push(f'slots{{n="1"}} 1\nslots{{n="2"}} 2\nended 1 {start}')
    for first in range(0, 2000, 500):
        edge.push("".join(f'fast{{Zone="é"}} {n * 37 % 1009 / 7} {start + n}\n'
                          for n in range(first, first + 500)))
    edge.push(f'over_the_limit 1\n# STALE ended {start + 1}\nfast{{Zone="é"}} 5 {start - 60_000}')

    assert len(times(edge, "fast")) <= 7
    wait_for(lambda: parent.export("fast") == edge.export("fast"), "the same samples")
    wait_for(lambda: parent.value("slots") == 3)
    assert times(parent, "ended") == [start] and parent.query("ended") == []
    assert parent.query("over_the_limit") == []


def test_a_crash_on_either_side_loses_nothing(world):
    parent = world.collector()
    edge = world.collector(forward=parent.url + WRITE)
    sent = [now_ms() - 100_000 + n * 1000 for n in range(30)]
    for number, time_ms in enumerate(sent):
        edge.push(f"steady 1 {time_ms}")
        if number == 9:
            wait_for(lambda: times(parent, "steady"))
            parent.kill()
        if number == 14:
            wait_for(lambda: figure(edge, "up", parent) == 0)
            assert figure(edge, "lag_seconds", parent) > 0
            edge.restart()
        if number in (19, 29):
            edge.kill()
            edge.start()
    parent.start()
    wait_for(lambda: times(parent, "steady") == sent, "every sample")
    wait_for(lambda: figure(edge, "lag_seconds", parent) == 0 and figure(edge, "up", parent) == 1)


def test_a_clean_stop_sends_the_rest_and_nothing_twice(world):
    parent = world.collector()
    edge = world.collector(forward=parent.url + WRITE, upstream_header="X-Tidemark-Source: edge")
    now = now_ms()
    edge.push(f"parting 1 {now - 1000}")
    assert edge.stop() == 0
    assert times(parent, "parting") == [now - 1000]
    edge.start().push(f"parting 2 {now}")
    wait_for(lambda: len(times(parent, "parting")) == 2)
    [row] = parent.api("sources")
    assert (row["source"], row["refused"]) == ("edge", 0)


def test_a_hung_target_holds_back_neither_pushes_nor_others_nor_a_stop(world):
    hung, healthy = world.collector(), world.collector()
    edge = world.collector(forward=[hung.url + WRITE, healthy.url + WRITE], min_interval=0)
    hung.signal(signal.SIGSTOP)
    sent = [now_ms() - 10_000 + n * 1000 for n in range(3)]
    for time_ms in sent:
        edge.push(f"both 1 {time_ms}")
        wait_for(lambda: time_ms in times(healthy, "both"), timeout=20)
    edge.signal(signal.SIGTERM)
    assert edge.wait(timeout=20) == 0

    hung.signal(signal.SIGCONT)
    edge.start()
    wait_for(lambda: times(hung, "both") == sent)


def test_a_wrong_token_loses_nothing_and_is_not_shown(world, tmp_path):
    right, ours = tmp_path / "right", tmp_path / "ours"
    right.write_text("right-token-0123456789\n")
    ours.write_text("wrong-token-0123456789\n")
    parent = world.collector(write_token_file=right)
    edge = world.collector(
        forward=f"{parent.url}{WRITE}?key=url-secret", upstream_token_file=ours, min_interval=0)
    edge.push("guarded 1")
    wait_for(lambda: "401" in edge.log())

    ours.write_text(right.read_text())
    edge.signal(signal.SIGHUP)
    wait_for(lambda: parent.value("guarded") == 1)
    shown = edge.log() + edge.get("/metrics").text
    assert "url-secret" not in shown and "-token-0123" not in shown


def test_a_target_with_its_own_password_is_not_sent_the_shared_token(world, tmp_path):
    (tmp_path / "own").write_text("own-secret\n")
    (tmp_path / "shared").write_text("shared-secret\n")
    own, other = (world.collector(write_token_file=tmp_path / name) for name in ("own", "shared"))
    edge = world.collector(
        forward=[own.url.replace("//", "//edge:own-secret@") + WRITE, other.url + WRITE],
        upstream_token_file=tmp_path / "shared", min_interval=0)
    edge.push("both 1")
    wait_for(lambda: own.value("both") and other.value("both"))


def test_a_full_buffer_drops_the_oldest_and_counts_it(world):
    parent = world.collector()
    parent.stop()
    edge = world.collector(forward=parent.url + WRITE, forward_buffer="64KiB", min_interval=0)
    edge.push("first 1")
    wait_for(lambda: figure(edge, "up", parent) == 0)
    for _ in range(20):
        edge.push("".join(f'noise{{id="{os.urandom(32).hex()}"}} 1\n' for _ in range(500)))
    edge.push("last 1")

    wait_for(lambda: figure(edge, "overflow_rows_total", parent) > 0)
    parent.start()
    wait_for(lambda: parent.value("last") == 1)
    assert parent.value("count(noise) or vector(0)") < edge.value("count(noise)") == 10_000


def trouble(edge, words):
    return wait_for(lambda: [f for f in edge.api("findings") if words in f["summary"]], words)[0]


def test_an_overflow_makes_only_its_own_outage_critical(world):
    parent = world.collector()
    parent.stop()
    edge = world.collector(forward=parent.url + WRITE, forward_buffer="64KiB",
                           detect_interval="30ms", detect_after="3s")
    for _ in range(20):
        edge.push("".join(f'noise{{id="{os.urandom(32).hex()}"}} 1\n' for _ in range(500)))
    assert trouble(edge, "has overflowed")["severity"] == "critical"
    parent.start()
    wait_for(lambda: not edge.api("findings"), "its end")
    parent.stop()
    edge.push("a 1")
    assert trouble(edge, "wait in its buffer")["severity"] == "warning"


class MimirAtItsLimit(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(400)
        self.end_headers()
        self.wfile.write(b"per-user series limit of 9 exceeded (err-mimir-max-series-per-user)")


def test_samples_that_are_refused_for_good_are_not_said_to_wait(world):
    with http.server.HTTPServer(("127.0.0.1", free_port()), MimirAtItsLimit) as mimir:
        threading.Thread(target=mimir.serve_forever, args=[0.02], daemon=True).start()
        edge = world.collector(forward=f"http://127.0.0.1:{mimir.server_port}/api/v1/push",
                               detect_interval="30ms", detect_after="1s")
        edge.push("a 1")
        assert trouble(edge, "They are not sent again")["severity"] == "critical"
        mimir.shutdown()


def test_what_prometheus_refuses_is_counted_and_the_rest_arrives(world):
    prometheus = world.prometheus()
    edge = world.collector(forward=prometheus.url + WRITE, min_interval=0)
    now = now_ms()
    # Prometheus is ahead in one series, of which the edge knows nothing.
    prometheus.write([({"__name__": "ahead"}, [(now, 1)])])
    edge.push(f'ordered{{Zone="a"}} 1 {now - 2000}\nahead 1 {now - 2000}')
    wait_for(lambda: times(prometheus, "ordered") == [now - 2000])

    edge.push(f'ordered{{Zone="a"}} 2 {now - 3000}\nancient 1 {now - 86_400_000}')
    edge.push(f'ordered{{Zone="a"}} 3 {now - 1000}')
    wait_for(lambda: times(prometheus, "ordered") == [now - 2000, now - 1000])
    wait_for(lambda: figure(edge, "refused_samples_total", prometheus) == 3)


def test_victoria_metrics_gets_again_what_it_lost_between_two_requests(world):
    engine = world.victoria_metrics("-search.latencyOffset=1ms", "-search.disableCache")
    edge = world.collector(forward=engine.url + WRITE, min_interval=0)
    sent = [now_ms() - 60_000, now_ms() - 50_000]
    edge.push(f"unwritten 1 {sent[0]}")
    wait_for(lambda: figure(edge, "sent_samples_total", engine) > 0)
    engine.kill()
    engine.start()
    edge.push(f"unwritten 2 {sent[1]}")
    wait_for(lambda: engine.get("/internal/force_flush")
             and set(times(engine, "unwritten")) == set(sent))


def test_a_sample_too_old_for_prometheus_holds_back_no_other(world):
    prometheus = world.prometheus({"storage": {"tsdb": {"out_of_order_time_window": "10m"}}})
    edge = world.collector(forward=prometheus.url + WRITE, min_interval=0)
    now = now_ms()
    edge.push(f"mixed 1 {now - 1000}")
    wait_for(lambda: times(prometheus, "mixed"))
    late = [now - 60_000 + n for n in range(100)]
    edge.push("".join(f"mixed 1 {time_ms}\n" for time_ms in [now - 7_200_000, *late, now]))
    wait_for(lambda: times(prometheus, "mixed") == [*late, now - 1000, now])
    assert figure(edge, "refused_samples_total", prometheus) == 1
    assert figure(edge, "failed_requests_total", prometheus) == 0


def test_a_wrong_path_shows_and_once_it_is_mended_nothing_is_lost(world):
    engine = world.victoria_metrics("-search.latencyOffset=1ms", "-search.disableCache")
    paths = ["/api/v1/push", "/api/v1/query"]
    edge = world.collector(forward=[engine.url + path for path in paths], min_interval=0)
    sent = [now_ms() - 60_000, now_ms() - 50_000]
    edge.push("".join(f"astray 1 {time_ms}\n" for time_ms in sent))
    for path in paths:
        wait_for(lambda: figure(edge, "up", engine, path) == 0)
        assert figure(edge, "refused_samples_total", engine, path) == 0
    assert "unsupported path" in edge.log()
    edge.stop()

    world.collector(db=edge.db, forward=engine.url + WRITE, min_interval=0)
    wait_for(lambda: engine.get("/internal/force_flush") and times(engine, "astray") == sent)


def test_the_address_for_text_is_refused_at_the_start(tmp_path):
    result = run("tidemark-collector", "--db", tmp_path / "db",
                 "--listen", f"127.0.0.1:{free_port()}",
                 "--forward", f"http://127.0.0.1:{free_port()}/api/v1/import/prometheus")
    assert result.returncode == 2 and WRITE in result.stderr


def test_metadata_is_forwarded(world):
    parent = world.collector()
    edge = world.collector(forward=parent.url + WRITE)
    edge.push("# TYPE held_bytes gauge\n# UNIT held_bytes bytes\n# HELP held_bytes Größe.\n"
              "held_bytes 1\n# EOF\n", headers={"Content-Type": "application/openmetrics-text"})
    assert wait_for(lambda: parent.api("metadata").get("held_bytes")) == [
        {"type": "gauge", "help": "Größe.", "unit": "bytes"}]
