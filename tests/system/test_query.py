"""The query API, in the forms in which Grafana and promtool ask, and the raw export."""

import csv
import gzip
import io
import json
import math
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from harness import STALE, now_ms, require
from harness.process import environment

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
ODD_VALUES = [-0.0, 5e-324, 0.1 + 0.2, 1e21, -1.7976931348623157e308, math.inf, -math.inf]
FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1"]


@pytest.fixture(scope="module")
def server(module_world):
    server = module_world.collector(retention=0, min_interval=0)
    server.push("# HELP rss_bytes Resident.\n# TYPE rss_bytes gauge\n" + "".join(
        f'rss_bytes{{host="{host}"}} {size + i} {i * 10_000}\n'
        for host, size in (("web", 100), ("database", 200)) for i in range(7)))
    server.write([
        ({"__name__": "heap.used", "jvm.pool": "old"}, [(0, 1), (10_000, STALE), (20_000, 3)]),
        ({"__name__": "later", "rack": "r1"}, [(10**12, 1)]),
        ({"__name__": "odd"}, list(enumerate(ODD_VALUES + [math.nan]))),
        ({"__name__": "long"}, [(i, i) for i in range(50_000)]),
        *(({"__name__": text, "kind": "formula", "note": f"a;{text}"}, [(0, -1)])
          for text in FORMULAS),
    ])
    return server


def test_grafanas_health_check_passes(server):
    assert server.api("query", query="1+1", time=4) == {"resultType": "scalar", "result": [4, "2"]}
    build = server.api("status/buildinfo")
    assert "features" not in build and build["version"]
    assert all(isinstance(value, str) for value in build.values())
    assert server.api("rules") == {"groups": []}
    assert server.api("query_exemplars", query="up", start=0, end=60) == []


def test_each_type_of_result_has_prometheuss_form(server):
    web = {"__name__": "rss_bytes", "host": "web"}
    assert server.api("query", query='rss_bytes{host="web"}', time=12.5) == {
        "resultType": "vector", "result": [{"metric": web, "value": [12.5, "101"]}]}
    assert server.api("query", query='rss_bytes{host="web"}[20s]', time="1970-01-01T00:00:20Z") == {
        "resultType": "matrix", "result": [{"metric": web, "values": [[10, "101"], [20, "102"]]}]}
    assert server.api("query", query='"a\\"b"', time=1) == {
        "resultType": "string", "result": [1, 'a"b']}
    assert server.api("query_range", query="1 / time()", start=0, end=1.2, step=0.5) == {
        "resultType": "matrix",
        "result": [{"metric": {}, "values": [[0, "+Inf"], [0.5, "2"], [1, "1"]]}]}
    assert server.api("query", query="nothing") == {"resultType": "vector", "result": []}


def test_series_come_sorted_unless_the_query_orders_them(server):
    def hosts(query):
        return [row["metric"]["host"] for row in server.query(query, 0)]

    assert hosts("rss_bytes") == ["database", "web"]
    assert hosts("sort(rss_bytes) / 2") == ["web", "database"]


@pytest.mark.parametrize("route, params", [
    ("query", {"query": "sum(rss_bytes) + 1", "time": 60}),
    ("query_range", {"query": "rss_bytes", "start": 0, "end": 60, "step": "30s"}),
    ("series", {"match[]": ["rss_bytes", "odd"], "start": 0, "end": 60}),
    ("labels", {"match[]": "rss_bytes"}),
])
def test_a_form_post_gzipped_is_answered_like_a_get(server, route, params):
    reply = server.post(f"/api/v1/{route}", urlencode(params, doseq=True),
                        FORM | {"Accept-Encoding": "gzip"}).expect(200)
    body = gzip.decompress(reply.body) if reply.headers["Content-Encoding"] else reply.body
    assert json.loads(body)["data"] == server.api(route, **params) != []


def test_series_and_labels_follow_their_selectors_and_times(server):
    assert server.api("series", match=['{host="web"}', "rss_bytes"]) == [
        {"__name__": "rss_bytes", "host": "database"}, {"__name__": "rss_bytes", "host": "web"}]
    assert server.api("series", match="later", start=0, end=60) == []
    assert server.api("labels", start=0, end=60) == ["__name__", "host", "jvm.pool", "kind", "note"]
    assert server.api("labels", match=["later", "odd"]) == ["__name__", "rack"]
    assert server.api("label/host/values") == ["database", "web"]
    assert server.api("label/__name__/values", match='{host=~"w.*"}') == ["rss_bytes"]
    assert server.api("label/U__jvm_2e_pool/values") == ["old"]
    assert server.api("label/unknown/values") == []


def test_metadata_is_what_senders_gave(server):
    wanted = {"rss_bytes": [{"type": "gauge", "help": "Resident.", "unit": ""}]}
    assert server.api("metadata", limit=-1) == server.api("metadata", metric="rss_bytes") == wanted
    assert server.api("metadata", metric="odd") == server.api("metadata", limit=0) == {}


@pytest.mark.parametrize("route, params", [
    ("series", {"match": "rss_bytes"}),
    ("label/host/values", {}),
    ("query", {"query": "rss_bytes", "time": 0}),
])
def test_a_limit_cuts_the_answer_and_says_so(server, route, params):
    for limit, warnings in ((1, ["results truncated due to limit"]), (2, None)):
        reply = server.get(f"/api/v1/{route}", limit=limit, **params).json()
        assert len(reply["data"]["result"] if route == "query" else reply["data"]) == limit
        assert reply.get("warnings") == warnings


def test_an_expression_may_come_from_a_windows_file(server):
    assert server.value("\ufeff# Both hosts\r\nsum(\r\n\trss_bytes\r\n)\r\n", 0) == 300


def test_the_lookback_can_be_changed(server):
    assert server.query("rss_bytes", 600) == []
    data = server.api("query", query="rss_bytes", time=600, lookback_delta="10m")
    assert len(data["result"]) == 2


@pytest.mark.parametrize("route, params, status, cause", [
    ("query", {}, 400, "query"),
    ("query", {"query": "sum("}, 400, "1:5: parse error"),
    ("query", {"query": "1", "time": "noon"}, 400, "time"),
    ("query", {"query": "1", "time": "4e15"}, 400, "range"),
    ("query", {"query": "rss_bytes + on () rss_bytes", "time": 0}, 422, "many-to-many"),
    ("query_range", {"query": "1", "start": 0, "end": 60}, 400, "step"),
    ("query_range", {"query": "1", "start": 0, "end": 60, "step": 0}, 400, "step"),
    ("query_range", {"query": "1", "start": 61, "end": 60, "step": 1}, 400, "before start"),
    ("query_range", {"query": "1", "start": 0, "end": 11001, "step": 1}, 400, "11000"),
    ("series", {}, 400, "match[]"),
    ("series", {"match": '{host=~".*"}'}, 400, "non-empty matcher"),
    ("labels", {"match": "sum(up)"}, 400, "1:4: parse error"),
    ("export", {}, 400, "match[]"),
    ("export", {"match": "up{"}, 400, "1:4: parse error"),
    ("export", {"match": "up", "format": "xml"}, 400, "json or csv"),
])
def test_a_bad_request_is_told_the_cause(server, route, params, status, cause):
    reply = server.get(f"/api/v1/{route}", **params).expect(status).json()
    assert reply["errorType"] == {400: "bad_data", 422: "execution"}[status]
    assert cause in reply["error"]


def test_a_timeout_frees_the_worker(world):
    collector = world.collector(query_workers=1, query_timeout="500ms")
    endless = "quantile_over_time(0.5, vector(time())[1000s:1ms])"
    reply = collector.get("/api/v1/query_range", query=endless, start=0, end=10, step=0.001)
    assert reply.expect(503).json()["errorType"] == "timeout"
    assert collector.value("vector(1)") == 1


def test_a_push_shows_in_all_selectors_of_a_query_or_in_none(world):
    collector = world.collector(min_interval=0)
    start_ms = now_ms() - 60_000

    def push(number):
        collector.push("".join(f'{name}{{n="{n}"}} {number} {start_ms + number}\n'
                               for name in ("left", "right") for n in range(100)))

    push(0)
    with ThreadPoolExecutor(1) as pool:
        pushes = [pool.submit(push, number) for number in range(1, 100)]
        # The subquery takes some time between the two selectors.
        query = "sum(left) + 0 * sum_over_time(vector(1)[5m:1ms]) - sum(right)"
        differences = {collector.value(query)}
        while not pushes[-1].done():
            differences.add(collector.value(query))
    assert not any(done.exception() for done in pushes)
    assert differences == {0}


def test_promtool_gets_right_answers(server):
    def promtool(*words):
        command = [require("promtool"), "query", *words]
        return subprocess.check_output(command, env=environment(), text=True).splitlines()

    assert promtool("instant", "--time=60", server.url, "sum(rate(rss_bytes[30s]))") == [
        "{} => 0.2 @[60]"]
    assert promtool("range", "--start=0", "--end=60", "--step=1m", server.url,
                    "min(rss_bytes)") == ["{} =>", "100 @[0]", "106 @[60]"]
    assert promtool("series", "--start=0", '--match={host="web"}', server.url) == [
        '{__name__="rss_bytes", host="web"}']
    assert promtool("labels", "--start=0", server.url, "host") == ["database", "web"]


def test_export_gives_values_bit_for_bit(server):
    (row,) = server.export("odd")
    assert row["values"][-3:] == ["+Inf", "-Inf", "NaN"]
    assert ([struct.pack("d", float(value)) for value in row["values"][:-1]]
            == [struct.pack("d", value) for value in ODD_VALUES])


def test_export_gives_each_series_once_within_its_times_and_without_markers(server):
    rows = server.export(['{host="web"}', "rss_bytes", '{"heap.used"}'], start=10, end=20)
    assert sorted((row["timestamps"], row["values"]) for row in rows) == [
        ([10_000, 20_000], [101, 102]), ([10_000, 20_000], [201, 202]), ([20_000], [3])]
    assert server.export('{"heap.used"}', start=5, end=15) == []


def test_a_long_series_is_exported_whole(server):
    (row,) = server.export("long")
    assert row["timestamps"] == row["values"] == list(range(50_000))
    lines = server.get("/api/v1/export", match="long", format="csv").text.splitlines()
    assert lines[1:] == [f'"long","{{}}",{i},{i}' for i in range(50_000)]


def test_csv_has_a_row_for_each_sample(server):
    reply = server.get("/api/v1/export", match='rss_bytes{host="web"}', end=10, format="csv")
    assert reply.headers["Content-Type"].startswith("text/csv")
    assert list(csv.reader(io.StringIO(reply.text))) == [
        ["name", "labels", "time_ms", "value"],
        ["rss_bytes", '{host="web"}', "0", "100"], ["rss_bytes", '{host="web"}', "10000", "101"]]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_text_in_csv_becomes_a_formula(server, separator):
    text = server.get("/api/v1/export", match='{kind="formula"}', format="csv").text
    rows = list(csv.reader(io.StringIO(text), delimiter=separator))
    assert len(rows) == 1 + len(FORMULAS)
    assert [cell for row in rows for cell in row
            if cell.lstrip().startswith(tuple("=+-@")) and cell != "-1"] == []


def test_an_instant_query_is_for_now_unless_told_otherwise(server):
    before = time.time()
    assert before - 1 <= server.value("vector(time())") <= time.time() + 1
