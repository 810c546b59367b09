"""--engine: a collector that answers from VictoriaMetrics, Prometheus or another Tidemark."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import now_ms, parse_text, wait_for

# Off every round step, so that an engine which moves a range for its cache is found out.
END = int(time.time()) // 60 * 60 - 53
START = END - 600
FLEET = [({"__name__": "rss_bytes", "host": host},
          [((START + 10 * i) * 1000 - 500, size + i) for i in range(61)])
         for host, size in (("a", 100), ("größe & co", 200))]


@pytest.fixture(scope="module", params=["victoria_metrics", "prometheus", "collector"])
def engine(request, module_world):
    engine = getattr(module_world, request.param)()
    engine.write(FLEET)

    def is_searchable():
        engine.get("/internal/force_flush")
        return len(engine.query("rss_bytes", END)) == len(FLEET)

    wait_for(is_searchable, "the engine to show the series")
    return engine


@pytest.fixture(scope="module")
def front(engine, module_world):
    return module_world.collector(engine=engine.url)


def test_answers_have_the_same_shape_from_any_engine(front):
    assert front.api("query", query="1+1", time=4) == {"resultType": "scalar", "result": [4, "2"]}
    assert front.query('max_over_time(rss_bytes{host="größe & co"}[5m]) > 0', END) == [
        {"metric": {"host": "größe & co"}, "value": [END, "260"]}]
    assert front.query('rss_bytes{host="a"}[15s]', END) == [
        {"metric": {"__name__": "rss_bytes", "host": "a"},
         "values": [[END - 10.5, "159"], [END - 0.5, "160"]]}]
    assert front.query_range("sum(rss_bytes)", START, END, 10) == [
        {"metric": {}, "values": [[START + 10 * i, str(300 + 2 * i)] for i in range(61)]}]
    assert front.query("nothing") == []


def test_series_and_labels_come_from_the_engine(front):
    assert front.api("series", match="rss_bytes") == [labels for labels, _ in FLEET]
    assert front.api("labels", match="rss_bytes", start=START, end=END) == ["__name__", "host"]
    assert front.api("label/host/values") == ["a", "größe & co"]
    assert front.get("/api/v1/label/host/values", limit=1).json()["warnings"]
    assert front.export("rss_bytes") == []


def test_a_shorter_lookback_is_obeyed(front, engine):
    if "prometheus" in str(engine.command[0]):
        pytest.skip("Prometheus takes lookback_delta from version 2.43 on")
    assert len(front.api("query", query="rss_bytes", time=END + 20)["result"]) == 2
    assert front.api("query", query="rss_bytes", time=END + 20, lookback_delta=15)["result"] == []


def test_bad_syntax_is_a_bad_request(front):
    reply = front.get("/api/v1/query", query="sum(").expect(400)
    assert "1:5: parse error" in reply.json()["error"]


def test_an_engine_that_is_down_gives_a_clear_error_until_it_is_back(world):
    engine = world.collector()
    front = world.collector(engine=engine.url.replace("//", "//user:secret@"))
    assert front.value("vector(1)") == 1
    engine.stop()
    for route, params in (("query", {"query": "1"}), ("labels", {})):
        reply = front.get(f"/api/v1/{route}", **params).expect(503)
        assert f"engine {engine.url}" in reply.json()["error"] and "secret" not in reply.text
    engine.start()
    assert front.value("vector(1)") == 1


def failed_passes(collector):
    text = collector.get("/metrics", match="tidemark_collector_detect_failures_total").text
    return sum(value for _, _, value in parse_text(text))


def test_an_engine_that_is_down_resolves_no_finding(world):
    engine = world.collector(detect_interval=0)
    labels = {"host": "a", "user": "app", "program": "leaky", "version": "1"}
    times = range(now_ms() - 450_000, now_ms(), 5000)
    growth = [(time_ms, (100 + 5 * i) * 2**20) for i, time_ms in enumerate(times)]
    measures = {"anonymous_bytes": growth, "largest_anonymous_bytes": growth,
                "processes": [(time_ms, 1) for time_ms in times]}
    engine.write([({"__name__": f"tidemark_program_{name}"} | labels, samples)
                  for name, samples in measures.items()])
    front = world.collector(engine=engine.url, detect_interval="50ms", detect_after="2m")
    found = wait_for(lambda: [row["id"] for row in front.api("findings")], "the leak")

    engine.stop()
    wait_for(lambda: failed_passes(front) >= 20, "passes without the engine")
    assert [row["id"] for row in front.api("findings")] == found


def test_many_queries_at_once_each_get_their_own_answer(front):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: front.value(f"vector({n})"), range(50))) == list(range(50))


def test_the_upstream_token_is_sent_and_reread(world, tmp_path):
    (tmp_path / "read").write_text("the-right-token-0123\n")
    (tmp_path / "upstream").write_text("the-wrong-token-0123\n")
    engine = world.collector(read_token_file=tmp_path / "read")
    front = world.collector(engine=engine.url, upstream_token_file=tmp_path / "upstream")
    assert "--upstream-token-file" in front.get("/api/v1/labels").expect(503).json()["error"]

    (tmp_path / "upstream").write_text("the-right-token-0123\n")
    front.signal(signal.SIGHUP)
    wait_for(lambda: front.get("/api/v1/labels").status == 200, "the new token")


class Scripted(BaseHTTPRequestHandler):
    """Stands in for a cluster with a node away, and for servers that are no engine at all."""

    def do_POST(self):
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.asked = (self.path, self.headers, form)
        status, body = self.server.answer
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def scripted(module_world):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.front = module_world.collector(
            engine=f"http://127.0.0.1:{server.server_port}/select/0/prometheus/",
            upstream_header="X-Scope-OrgID: fleet", detect_interval=0)
        yield server
        server.shutdown()


def success(result=(), **members):
    data = {"result": list(result), "resultType": "vector"}
    return json.dumps({"data": data, "status": "success"} | members, indent=1)


def test_an_engine_is_asked_for_all_or_nothing(scripted):
    scripted.answer = (200, success(isPartial=False, warnings=["PromQL warning: not a counter"]))
    assert scripted.front.query("up") == []
    path, headers, form = scripted.asked
    assert path == "/select/0/prometheus/api/v1/query"
    assert headers["X-Scope-OrgID"] == "fleet"
    assert {"deny_partial_response=1", "partial_response=false"} <= set(form.split("&"))


@pytest.mark.parametrize("status, body, cause", [
    (200, success(isPartial=True), "answered in part"),
    (200, success(warnings=["store 2 is away"]), "answered in part: store 2 is away"),
    (200, success()[:-10], "not in the form"),
    (200, success([{"metric": {}, "value": [1, 2]}]), "not in the form"),
    (200, '{"status":"success"}', "not in the form"),
    (200, "<html>Sign in</html>", "not in the form"),
    (404, "not found", "the address before /api/v1/query"),
    (502, "", "answered 502"),
    (503, '{"status":"error","errorType":"unavailable","error":"too busy"}', "too busy"),
])
def test_a_partial_or_strange_answer_is_an_error(scripted, status, body, cause):
    scripted.answer = (status, body)
    assert cause in scripted.front.get("/api/v1/query", query="up").expect(503).json()["error"]
