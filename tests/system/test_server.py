"""The collector as a server: its start and end, its replies, and its limits."""

import contextlib
import gzip
import http.client
import json
import re
import signal
import socket
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Client, free_port, now_ms, program, run, wait_for

PUSH = "/api/v1/import/prometheus"
GZIP = {"Accept-Encoding": "gzip"}
MIB = 1 << 20
# Minutes of work in little memory.
SLOW_QUERY = "max_over_time(quantile_over_time(0.5,sin(vector(time()))[1d:1s])[1d:1s])"


def own(collector, name):
    """The sum of one of the collector's own metrics."""
    lines = re.findall(rf"^tidemark_collector_{name}{{.* (\S+)$", collector.get("/metrics").text,
                       re.MULTILINE)
    return sum(map(float, lines))


def dial(collector, text=""):
    client = socket.create_connection(("127.0.0.1", collector.port), timeout=60)
    client.sendall(text.encode())
    return client


def hear(client):
    reply = http.client.HTTPResponse(client)
    reply.begin()
    return reply.status, reply.read().decode()


def post_head(length, more=""):
    return f"POST {PUSH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{more}\r\n"


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@pytest.fixture(scope="module")
def wide(module_world):
    """A collector whose export is far larger than a socket's buffers."""
    collector = module_world.collector(query_workers=1)
    collector.push("".join(f'wide{{n="{n}",pad="{"x" * 8000}"}} {n}\n' for n in range(3000)))
    return collector


@pytest.mark.parametrize("words, named", [
    (["--listen", "8433"], "--listen"),
    (["--retention", "long"], "--retention"),
    (["--fold", "median (x)"], "--fold"),
    (["--query-workers", "0"], "--query-workers"),
    (["--notify", "slack.test/hook"], "--notify"),
    (["--url-prefix", "/a?b"], "--url-prefix"),
    (["--upstream-header", "no colon"], "--upstream-header"),
    (["--read-token-file", "absent"], "--read-token-file"),
    (["--tls-cert", "cert.pem"], "--tls-key"),
    (["--retenshun=1d"], "--retenshun"),
])
def test_a_wrong_flag_exits_2_with_one_line_and_leaves_no_file(tmp_path, words, named):
    result = run("tidemark-collector", *words, cwd=tmp_path)
    assert result.returncode == 2
    assert named in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_busy_port_gets_one_line(wide, tmp_path):
    result = run("tidemark-collector", f"--listen=127.0.0.1:{wide.port}", cwd=tmp_path)
    assert result.returncode == 1
    assert f"127.0.0.1:{wide.port}" in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_file_and_the_environment_set_flags_and_a_bad_reload_is_survived(world):
    config = world.folder / "collector.ini"
    config.write_text("query-workers = 7\nname = from-file\n[detect a]\nmatch = {a=\"b\"}\noff = 1")
    collector = world.collector(config=config, env={"TIDEMARK_QUERY_WORKERS": 3})
    assert 'tidemark_collector_query_workers{collector="from-file"} 3\n' in collector.get(
        "/metrics").text

    config.write_text("[detect a]\nspeed = 3\n")
    collector.signal(signal.SIGHUP)
    wait_for(lambda: "reloaded in part" in collector.log(), "the reload")
    assert "collector.ini:2" in collector.log()
    collector.push("a 1\n")


def test_sighup_rereads_the_detect_sections(world):
    config = world.folder / "collector.ini"
    config.write_text('[detect quiet]\nmatch = {host="h"}\noff = true\n')
    collector = world.collector(config=config, detect_interval="100ms")
    collector.push("".join(
        f'tidemark_host_oom_kills_total{{host="{host}"}} {kills} {now_ms() - age_ms}\n'
        for host in ("h", "other") for kills, age_ms in ((0, 60_000), (0, 30_000), (1, 0))))

    def hosts_with_kills():
        found = collector.api("findings", match='{kind="oom_kill"}')
        return {finding["labels"]["host"] for finding in found}
    assert wait_for(hosts_with_kills) == {"other"}

    config.write_text("")
    collector.signal(signal.SIGHUP)
    wait_for(lambda: hosts_with_kills() == {"h", "other"}, "the finding that was turned off")


def test_it_listens_on_ipv6_and_on_a_port_of_its_choice(world):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    process = world.spawn(program("tidemark-collector"), "--listen=[::1]:0")
    client = Client(wait_for(lambda: re.search(r"http://\[::1\]:\d+", process.log()), "a port")[0])
    client.push("a 1\n")
    assert [row["source"] for row in client.api("sources")] == ["::1"]


def test_a_wrong_route_or_method_gets_the_envelope(wide):
    assert wide.get("/api/v1/nothing").expect(404).json()["errorType"] == "not_found"
    wide.post("/api/v1/nothing", "").expect(404)
    wide.get("/../CMakeLists.txt").expect(404)
    assert wide.get(PUSH).expect(405).headers["Allow"] == "POST"
    assert wide.request("PUT", "/api/v1/query").expect(405).json()["status"] == "error"
    wide.delete("/api/v1/hosts/a%00b").expect(400)


def test_a_form_and_the_url_give_parameters_together(wide):
    form = {"Content-Type": "application/x-www-form-urlencoded; charset=UTF-8"}
    reply = wide.post("/api/v1/query?time=4", "bare&&query=1+%2B+1&empty=", form)
    assert reply.json()["data"]["result"] == [4, "2"]
    assert '"time"' in wide.get("/api/v1/query", query="1", time="noon").expect(400).json()["error"]
    assert "10000" in wide.post("/api/v1/query", "a&" * 10001, form).expect(400).json()["error"]
    assert "4 MiB" in wide.post("/api/v1/query", "a" * 5 * MIB, form).expect(413).json()["error"]


def test_replies_are_gzipped_only_on_request(wide):
    plain = wide.get("/api/v1/label/n/values")
    packed = wide.get("/api/v1/label/n/values", {"Accept-Encoding": "br, GZIP;q=0.5"})
    assert packed.headers["Content-Encoding"] == "gzip"
    assert gzip.decompress(packed.body) == plain.body
    assert wide.get("/api/v1/label/n/values", {"Accept-Encoding": "gzip;q=0"}).body == plain.body


def test_a_stream_is_one_gzip_member(wide):
    reply = wide.get("/api/v1/export", GZIP, match="wide")
    assert reply.headers["Transfer-Encoding"] == "chunked"
    inflater = zlib.decompressobj(31)
    lines = inflater.decompress(reply.body).splitlines()
    assert inflater.eof and not inflater.unused_data
    assert sorted(json.loads(line)["values"][0] for line in lines) == list(range(3000))


def test_pages_are_cached_compressed_and_confined(wide):
    page = wide.get("/").expect(200)
    assert page.headers["Content-Type"].startswith("text/html")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert gzip.decompress(wide.get("/", GZIP).body) == page.body
    assert wide.get("/", {"If-None-Match": page.headers["ETag"]}).status == 304
    script = wide.get("/vendor/uPlot.iife.min.js",
                      {"If-None-Match": page.headers["ETag"]}).expect(200)
    assert script.headers["Content-Type"].startswith("text/javascript")


def test_no_body_follows_a_304_or_a_head(wide):
    tag = wide.get("/").headers["ETag"]
    with dial(wide, f"GET / HTTP/1.1\r\nHost: localhost\r\nIf-None-Match: {tag}\r\n\r\n"
                    "HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n"
                    "HEAD /api/v1/export?match[]=wide HTTP/1.1\r\nHost: localhost\r\n"
                    "Connection: close\r\n\r\n") as client:
        replies = client.makefile("rb").read().split(b"\r\n\r\n")
    assert [reply[:12] for reply in replies] == [
        b"HTTP/1.1 304", b"HTTP/1.1 200", b"HTTP/1.1 200", b""]


def test_stalled_clients_hold_no_worker_no_push_and_little_memory(wide):
    before = own(wide, "resident_bytes")
    with contextlib.ExitStack() as stack:
        for _ in range(10):
            stalled = stack.enter_context(
                dial(wide, "GET /api/v1/export?match[]=wide HTTP/1.1\r\nHost: localhost\r\n\r\n"))
            assert stalled.recv(12) == b"HTTP/1.1 200"
        stack.enter_context(dial(wide, post_head(100) + "half"))
        wide.push("past_the_stall 1\n")
        assert wide.value("past_the_stall") == 1
        # Ten whole exports would be 240 MB.
        assert own(wide, "resident_bytes") - before < 100 * MIB


def test_a_full_queue_answers_503_at_once_while_pushes_and_probes_go_on(world):
    collector = world.collector(query_workers=1, query_queue=2, query_timeout="5m")
    with ThreadPoolExecutor(5) as pool:
        queries = [pool.submit(collector.get, "/api/v1/query", query=SLOW_QUERY) for _ in range(5)]
        wait_for(lambda: sum(query.done() for query in queries) == 2, "two refusals")
        for refused in (query.result() for query in queries if query.done()):
            assert "--query-queue" in refused.expect(503).json()["error"]
            assert refused.headers["Retry-After"]
        collector.push("a 1\n")
        collector.get("/-/ready").expect(200)
        collector.get("/").expect(200)

        assert collector.stop() == 0
        assert [query.result().status for query in queries] == [503] * 5


def test_the_timeout_stops_running_and_waiting_queries(world):
    collector = world.collector(query_workers=1, query_timeout="300ms")
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: collector.get("/api/v1/query", query=SLOW_QUERY), "abc"))
    assert [reply.expect(503).json()["errorType"] for reply in replies] == ["timeout"] * 3
    assert own(collector, "query_timeouts_total") == 3


def test_a_body_past_the_limit_is_refused_however_it_is_sent(world):
    collector = world.collector(max_body_size="1MiB")
    fitting = b"a 1\n".ljust(MIB, b"\n")
    collector.push(fitting)
    assert "1 MiB (--max-body-size)" in collector.push(fitting + b"\n", expect=413).json()["error"]
    collector.push((fitting for _ in range(64)), expect=413)
    for head in (post_head(2 * MIB, "Expect: 100-continue\r\n"), post_head(1 << 40)):
        with dial(collector, head) as client:
            assert hear(client)[0] == 413
    assert peak_bytes(collector) < 48 * MIB


def test_uploads_share_one_budget_and_small_pushes_need_none_of_it(world):
    collector = world.collector(max_body_size="4MiB", max_buffered="8MiB")
    with contextlib.ExitStack() as stack:
        uploads = [stack.enter_context(dial(collector, post_head(3 * MIB) + "\n" * (3 * MIB - 1)))
                   for _ in range(30)]
        wait_for(lambda: own(collector, "http_refusals_total") >= 28, "the refusals")
        collector.push("a 1\n")
        assert own(collector, "http_buffered_bytes") <= 8 * MIB
        assert peak_bytes(collector) < 48 * MIB
        for upload in uploads:
            upload.sendall(b"\n")
        replies = [hear(upload) for upload in uploads]
    assert {status for status, _ in replies} == {204, 503}
    assert all("--max-buffered" in text for status, text in replies if status == 503)
    wait_for(lambda: own(collector, "http_buffered_bytes") == 0, "the budget to come back")


def test_under_a_memory_cap_a_storm_of_oversized_requests_is_refused_by_name(world):
    port = free_port()
    collector = world.serve("prlimit", f"--as={512 * MIB}", program("tidemark-collector"),
                            f"--listen=127.0.0.1:{port}", "--query-workers=8", port=port)
    bomb = gzip.compress(bytes(100 * MIB), 1)
    many_labels = ",".join(f'l{n}="v"' for n in range(100_000))
    cases = [
        (bomb, {"Content-Encoding": "gzip"}, "64 MiB"),
        (bomb * 20, {"Content-Encoding": "gzip"}, "64 MiB"),
        (bytes(33 * MIB), {}, "32 MiB"),
        (f"a{{{many_labels}}} 1", {}, "128"),
        (f'a{{b="{"c" * 20 * MIB}"}} 1', {}, "16"),
    ]

    def send(case):
        body, headers, limit = case
        collector.get("/api/v1/query", query="max_over_time(vector(1)[1d:1s])").expect(200)
        reply = collector.push(body, headers=headers, expect=None)
        assert reply.status in (400, 413, 503)
        assert ("--max-buffered" if reply.status == 503 else limit) in reply.json()["error"]

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(send, cases * 4))
    collector.push("a 1\n")
    assert collector.value("a") == 1 and collector.stop() == 0


def test_a_slow_upload_gives_way_to_one_that_needs_its_memory(world):
    collector = world.collector(max_body_size="1MiB", max_buffered="1MiB", idle_timeout="1s")
    with dial(collector, post_head(MIB) + "\n" * (MIB - 2000)) as dripping:
        wait_for(lambda: own(collector, "http_buffered_bytes") >= MIB, "the upload")

        def drip_and_push():
            with contextlib.suppress(OSError):
                dripping.sendall(b"\n")
            return collector.push("\n" * (MIB // 2), expect=None).status == 204
        wait_for(drip_and_push)


def test_at_the_connection_limit_busy_ones_stay_and_idle_ones_give_way(world):
    collector = world.collector(max_connections=4)
    with contextlib.ExitStack() as stack:
        def connect_one_more():
            client = stack.enter_context(dial(collector, post_head(4, "Expect: 100-continue\r\n")))
            return client if client.recv(100).startswith(b"HTTP/1.1 100") else None
        busy = [wait_for(connect_one_more) for _ in range(4)]
        assert "4 connections" in collector.push("a 1\n", expect=503).json()["error"]

        for client in busy:
            client.sendall(b"a 1\n")
            assert hear(client)[0] == 204
        wait_for(lambda: collector.push("a 1\n", expect=None).status == 204, "room")
        assert busy[0].recv(1) == b""


def test_an_idle_connection_is_closed(world):
    collector = world.collector(idle_timeout="1s")
    with dial(collector) as silent, dial(collector, post_head(100) + "half") as halfway:
        assert silent.recv(1) == halfway.recv(1) == b""


def test_oversized_headers_are_refused(wide):
    wide.get("/api/v1/query", query="1" * 40000).expect(414)
    wide.get("/-/ready", {"Cookie": "a" * 40000}).expect(431)


def test_sigterm_under_load_exits_0_and_keeps_what_it_acknowledged(world):
    collector = world.collector(min_interval=0)
    collector.push("".join(f'wide{{n="{n}",pad="{"x" * 8000}"}} 1\n' for n in range(1500)))
    start, acknowledged = now_ms() - 3_600_000, [0] * 6

    def push_until_refused(lane):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for n in range(100_000):
                if collector.push(f'load{{lane="{lane}"}} 1 {start + n}\n',
                                  expect=None).status != 204:
                    return
                acknowledged[lane] += 1

    threads = [threading.Thread(target=push_until_refused, args=(lane,)) for lane in range(6)]
    for thread in threads:
        thread.start()
    head = " HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with dial(collector, "GET /api/v1/export?match[]=wide" + head), \
            dial(collector, f"GET /api/v1/query?query={SLOW_QUERY}" + head), \
            dial(collector, post_head(100) + "half"):
        wait_for(lambda: min(acknowledged) >= 20, "load")
        began = time.monotonic()
        assert collector.stop() == 0
        # Well under the query and idle timeouts, either of which a wrong shutdown would wait for.
        assert time.monotonic() - began < 15
    for thread in threads:
        thread.join()

    collector.start()
    for series in collector.export("load"):
        assert len(series["values"]) >= acknowledged[int(series["metric"]["lane"])]
    assert collector.value("count(count_over_time(load[2h]))") == 6


def test_its_own_series_are_stored_only_once_it_is_in_use(world):
    collector = world.collector(detect_after="1s", name="edge")
    assert own(collector, "resident_bytes") > MIB
    time.sleep(0.5)
    assert collector.api("labels") == []

    collector.push("a 1\n", source="sender")
    received = 'tidemark_collector_source_received_total{collector="edge",source="sender"}'
    wait_for(lambda: collector.value(received) == 1, "the stored accounts")
    assert collector.api("label/host/values") == []
    assert collector.get("/metrics").text.count(received) == 1
