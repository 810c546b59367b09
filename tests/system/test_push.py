"""What a push is promised, in text and by remote write."""

import ctypes
import gzip
import http.client
import struct
import time

import pytest
import snappy

from harness import STALE, now_ms, parse_text, shared, wait_for
from harness.remote_write import field, varint

OPENMETRICS = {"Content-Type": "application/openmetrics-text; version=1.0.0"}
VERSION_1 = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
VERSION_2 = VERSION_1 | {
    "Content-Type": "application/x-protobuf;proto=io.prometheus.write.v2.Request"}
WRITTEN = "X-Prometheus-Remote-Write-{}-Written"
DAY_MS = 86_400_000


@pytest.fixture(scope="module")
def collector(module_world):
    return module_world.collector(min_interval=0, source_rate=0)


@pytest.fixture(scope="module")
def archive(module_world):
    return module_world.collector(retention=0, min_interval=0)


def samples(collector, match):
    return [sample for series in collector.export(match, start=-1e9)
            for sample in zip(series["timestamps"], series["values"])]


def account(collector, source):
    return next(row for row in collector.api("sources") if row["source"] == source)


def zstd(data):
    library = ctypes.CDLL("libzstd.so.1")
    library.ZSTD_compress.restype = ctypes.c_size_t
    out = ctypes.create_string_buffer(len(data) + 1000)
    size = library.ZSTD_compress(
        out, ctypes.c_size_t(len(out)), data, ctypes.c_size_t(len(data)), 1)
    return out.raw[:size]


def sample_field(time_ms, value):
    return field(2, b"\x09" + struct.pack("<d", value) + b"\x10" + varint(time_ms))


def version_1(name, time_ms, value):
    label = field(1, field(1, b"__name__") + field(2, name.encode()))
    return field(1, label + sample_field(time_ms, value))


def version_2(name, *fields):
    """One series with the label a="b". Symbol 5 is a help text."""
    symbols = (b"", b"__name__", name.encode(), b"a", b"b", b"Some help.")
    series = field(1, bytes([1, 2, 3, 4])) + b"".join(fields)
    return snappy.compress(b"".join(field(4, symbol) for symbol in symbols) + field(5, series))


def test_a_hand_made_body_is_stored_and_stamped(collector):
    before = now_ms()
    body = '\ufeff\r\n# a note\r\nhand_made{ b = "2", a="1", } 7\r\n\r\nhand_made 8'
    collector.push(body, headers={"Content-Type": "application/x-www-form-urlencoded"})
    [(time_ms, value)] = samples(collector, 'hand_made{a="1",b="2"}')
    assert value == 7 and before <= time_ms <= now_ms()
    assert collector.value("sum(hand_made)") == 15


@pytest.mark.parametrize("encoding, pack", [
    ("gzip", gzip.compress), ("zstd", zstd), ("snappy", snappy.compress), ("identity", bytes)])
def test_both_routes_take_each_encoding(collector, encoding, pack):
    header, now = {"Content-Encoding": encoding}, now_ms()
    collector.push(pack(f"in_{encoding} 1 {now - 1}".encode()), headers=header)
    body = pack(version_1(f"in_{encoding}", now, 2))
    collector.post("/api/v1/write", body, VERSION_1 | header).expect(204)
    assert samples(collector, f"in_{encoding}") == [(now - 1, 1), (now, 2)]


@pytest.mark.parametrize("line, cause", [
    (b"broken one", "expected a number"),
    (b'broken{a="b} 1', "quote is not closed"),
    (b'broken{a="1",a="2"} 1', "twice"),
    (b'broken{a="\xff"} 1', "UTF-8"),
    (b'broken{a="%s"} 1' % (b"x" * 16385), "limit of 16384 bytes"),
    (b"broken{%s} 1" % b",".join(b'l%d="v"' % n for n in range(128)), "limit of 128 labels"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_line_is_named_and_nothing_is_stored(collector, line, cause):
    body = b"# HELP broken_twin Lost.\nbroken_twin 1\n" + line
    error = collector.push(body, expect=400).json()
    assert error["errorType"] == "bad_data"
    assert "line 3" in error["error"] and cause in error["error"]
    assert collector.api("series", match='{__name__=~"broken.*"}') == []
    assert "broken_twin" not in collector.api("metadata")


def test_samples_that_cannot_be_kept_are_counted_and_the_rest_stored(collector):
    now = now_ms()
    times = [now - 91 * DAY_MS, now, now, now + 11 * 60_000, 2**63 - 1, -2**63, now - 80 * DAY_MS]
    collector.push("".join(f"mixed {n} {at}\n" for n, at in enumerate(times)), source="mixed")
    assert samples(collector, "mixed") == [(now - 80 * DAY_MS, 6), (now, 1)]
    row = account(collector, "mixed")
    assert (row["received"], row["stored"], row["refused"]) == (7, 2, 5)
    assert row["refused_by_reason"] == {
        "too_old": 2, "too_new": 2, "duplicate": 1, "series_limit": 0, "native_histogram": 0}


def test_values_come_back_bit_for_bit(archive):
    values = [0.1, -0.0, 5e-324, 1.7976931348623157e308, 2.0**53 + 2, float("inf"), float("nan")]
    archive.push("".join(f'exact{{by="text"}} {value!r} {n}\n' for n, value in enumerate(values)))
    archive.write([({"__name__": "exact", "by": "protobuf"}, list(enumerate(values)))])
    for by in ("text", "protobuf"):
        reply = archive.get("/api/v1/export", match=f'exact{{by="{by}"}}', start=0).expect(200)
        read = reply.text.split('"values":[')[1].split("]")[0].replace('"', "").split(",")
        assert [repr(float(text)) for text in read] == [repr(value) for value in values]
        assert reply.json()["timestamps"] == list(range(len(values)))


def test_every_spelling_is_one_series_and_the_first_sample_stays(collector):
    now = now_ms()
    collector.push(f'spelt{{a="1",b="2"}} 1 {now - 2}\n{{b="2",c="","spelt",a="1"}} 2 {now - 1}')
    labels = {"__name__": "spelt", "a": "1", "b": "2", "d": ""}
    collector.write([(labels, [(now - 1, 9), (now, 3)])])
    assert len(collector.export("spelt")) == 1
    assert samples(collector, "spelt") == [(now - 2, 1), (now - 1, 2), (now, 3)]


def test_a_known_series_is_not_mistaken_for_one_with_more_after_its_labels(collector):
    now, labels = now_ms(), {"__name__": "shaped"}
    collector.write([(labels, [(now - 4, 1)])])
    collector.write([(labels, [(now - 3, 2)]), (labels, [(now - 2, 3), (now - 1, 4)]),
                     (labels | {"z": "more"}, [(now, 9)]), (labels, [(now, 5)])])
    assert [value for _, value in samples(collector, 'shaped{z=""}')] == [1, 2, 3, 4, 5]
    assert samples(collector, 'shaped{z="more"}') == [(now, 9)]


def test_a_staleness_marker_ends_a_series(collector):
    now = now_ms()
    collector.push("".join(f'ended{{by="{by}"}} 1 {now - 9}\n' for by in ("text", "write", "none")))
    collector.push(f'# STALE ended{{by="text"}} {now - 1}')
    collector.write([({"__name__": "ended", "by": "write"}, [(now - 1, STALE)])])
    assert [series["metric"]["by"] for series in collector.query("ended")] == ["none"]


def test_seconds_in_place_of_milliseconds_are_named(collector):
    refusal = collector.push(f"backup 1 {now_ms() // 1000}\n", expect=400)
    assert "looks like seconds" in refusal.text


def test_openmetrics_times_are_seconds(archive):
    archive.push("in_seconds 1 1.5 # {id=\"x\"} 2\n# EOF\n", headers=OPENMETRICS)
    archive.push("in_seconds 2 3\n# EOF\n")
    assert samples(archive, "in_seconds") == [(1500, 1), (3000, 2)]


def test_the_openmetrics_suite_is_accepted(archive):
    files = sorted(shared("openmetrics").glob("*.txt"))
    assert files
    for path in files:
        reply = archive.push(path.read_bytes(), path.name, OPENMETRICS, expect=None)
        assert reply.status == 204, (path.name, reply.text)
        lines = [line for line in path.read_bytes().split(b"\n") if line and line[:1] != b"#"]
        assert account(archive, path.name)["received"] == len(lines)


def test_the_source_is_the_peer_unless_a_header_names_it(collector):
    collector.push("sourced 1")
    assert account(collector, "127.0.0.1")["received"] > 0
    assert "limit" in collector.push("sourced 1", source="x" * 256, expect=400).text


def test_a_large_push_is_taken_whole(collector):
    start = now_ms() - 200_000
    body = "".join(f'large{{part="{n % 100}"}} {n} {start + n}\n' for n in range(100_000))
    collector.push(gzip.compress(body.encode(), 1), headers={"Content-Encoding": "gzip"})
    assert collector.value("sum(count_over_time(large[10m]))") == 100_000


@pytest.mark.parametrize("encoding, pack", [
    ("gzip", lambda data: gzip.compress(data, 1)), ("zstd", zstd), ("snappy", snappy.compress)])
def test_a_body_that_inflates_too_far_is_refused(collector, encoding, pack):
    body = pack(b"\n" * (64 * 2**20 + 1))
    assert "64 MiB" in collector.push(body, headers={"Content-Encoding": encoding}, expect=413).text


@pytest.mark.parametrize("body, headers, status, cause", [
    (b"\xff\xff", VERSION_1, 400, "snappy"),
    (b"plain", VERSION_1 | {"Content-Encoding": "zstd"}, 400, "zstd"),
    (snappy.compress(version_1("cut", 1, 1)[:-1]), VERSION_1, 400, "cut short"),
    (version_2("mislabelled"), VERSION_1, 400, "2.0"),
    (b"", VERSION_1 | {"Content-Encoding": "br"}, 415, "br"),
    (b"", {"Content-Type": "application/x-protobuf;proto=io.prometheus.write.v3.Request"}, 415,
     "v3"),
    (b"m 1", {"Content-Type": "text/plain"}, 415, "/api/v1/import/prometheus"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_bad_remote_write_is_refused_with_its_cause(collector, body, headers, status, cause):
    assert cause in collector.post("/api/v1/write", body, headers).expect(status).json()["error"]


def test_version_2_hears_what_was_written(collector):
    now = now_ms()
    body = version_2("two_total", sample_field(now - 1, 1), sample_field(now, 2),
                     field(5, b"\x08\x01\x18\x05"))
    for _ in ("first", "repeated"):
        reply = collector.post("/api/v1/write", body, VERSION_2).expect(204)
        assert [reply.headers[WRITTEN.format(kind)]
                for kind in ("Samples", "Histograms", "Exemplars")] == ["2", "0", "0"]
    assert samples(collector, 'two_total{a="b"}') == [(now - 1, 1), (now, 2)]
    assert collector.api("metadata")["two_total"] == [
        {"type": "counter", "help": "Some help.", "unit": ""}]


def test_version_2_gets_400_when_anything_was_skipped(collector):
    now = now_ms()
    body = version_2("partial", sample_field(1, 1), sample_field(now, 2), field(3, b""))
    reply = collector.post("/api/v1/write", body, VERSION_2).expect(400)
    assert reply.headers[WRITTEN.format("Samples")] == "1"
    assert "too_old=1 native_histogram=1" in reply.text
    assert samples(collector, "partial") == [(now, 2)]


def test_metadata_survives_a_restart(world):
    collector = world.collector()
    collector.push("# HELP from_text One\\nTwo\n# TYPE from_text gauge\n# UNIT from_text bytes\n")
    described = field(3, b"\x08\x01" + field(2, b"from_write") + field(4, b"Three"))
    collector.post("/api/v1/write", snappy.compress(described), VERSION_1).expect(204)
    metadata = collector.restart().api("metadata")
    assert metadata["from_text"] == [{"type": "gauge", "help": "One\nTwo", "unit": "bytes"}]
    assert metadata["from_write"] == [{"type": "counter", "help": "Three", "unit": ""}]


def test_real_agents_write_to_us(world):
    origin, collector = world.collector(), world.collector(min_interval=0)
    origin.push('# HELP relayed A test.\n# TYPE relayed gauge\nrelayed{Zone="é\\n"} 0.1')
    url = f"{collector.url}/api/v1/write"

    def scraping(job):
        return {"global": {"scrape_interval": "200ms"}, "scrape_configs": [
            {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{origin.port}"]}]}]}

    world.prometheus(scraping("prometheus") | {"remote_write": [{
        "url": url, "queue_config": {"batch_send_deadline": "100ms"},
        "metadata_config": {"send_interval": "500ms"}}]})
    world.vmagent(url, scraping("vmagent"), "-remoteWrite.flushInterval=100ms")

    wait_for(lambda: collector.value('count(relayed{Zone="é\\n"} == 0.1)') == 2, "both agents")
    wait_for(lambda: "relayed" in collector.api("metadata"), "metadata")
    assert collector.api("metadata")["relayed"][0]["help"] == "A test."

    origin.push('# STALE relayed{Zone="é\\n"}')
    wait_for(lambda: not collector.query("relayed"), "their staleness markers")
    assert account(collector, "127.0.0.1")["rejected"] == 0


def test_the_pushes_of_a_slow_fleet_share_commits_and_survive_a_kill(world):
    collector = world.collector(detect_interval=0)
    hosts = [http.client.HTTPConnection("127.0.0.1", collector.port) for _ in range(100)]

    def commits_for_a_round(name):
        def count():
            return next(value for metric, _, value in parse_text(collector.get("/metrics").text)
                        if metric == "tidemark_collector_commits_total")

        before = count()
        for number, host in enumerate(hosts):
            host.request("POST", "/api/v1/import/prometheus", f'{name}{{n="{number}"}} 1',
                         {"X-Tidemark-Source": f"host-{number}"})
            time.sleep(0.003)
        assert [host.getresponse().read() for host in hosts] == [b""] * len(hosts)
        return count() - before

    commits_for_a_round("first")
    time.sleep(2)  # What makes a source one that can wait.
    began = time.monotonic()
    assert commits_for_a_round("second") <= 3 * (1 + (time.monotonic() - began) / 0.05)
    collector.kill()
    assert collector.start().value("count(second)") == len(hosts)
