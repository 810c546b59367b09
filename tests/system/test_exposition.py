"""/metrics and /federate, as a real Prometheus and promtool read them."""

import subprocess
import time

from harness import STALE, now_ms, require, wait_for

PUSHED = """\
# HELP app_requests_total Requests handled.
# TYPE app_requests_total counter
app_requests_total{host="a",job="app"} 7
app_requests_total{host="quote\\" slash\\\\ line\\n größe",job="app"} 8
# HELP app_wait_seconds Time in the queue.
# TYPE app_wait_seconds histogram
app_wait_seconds_bucket{le="+Inf"} 2
app_wait_seconds_sum 0.5
app_wait_seconds_count 2
undescribed NaN
"""


def samples(reply):
    return [line for line in reply.expect(200).text.splitlines() if not line.startswith("#")]


def test_only_the_latest_value_of_live_series_is_shown(collector):
    now = now_ms()
    collector.write([
        ({"__name__": "rss", "is": "live"}, [(now - 20_000, 1), (now - 10_000, 2)]),
        ({"__name__": "rss", "is": "ahead"}, [(now - 1000, 3), (now + 540_000, 9)]),
        ({"__name__": "rss", "is": "old"}, [(now - 301_000, 4)]),
        ({"__name__": "rss", "is": "stale"}, [(now - 20_000, 5), (now - 10_000, STALE)]),
    ])
    assert samples(collector.get("/metrics", match="rss")) == [
        'rss{is="live"} 2', 'rss{is="ahead"} 3']
    assert samples(collector.get("/federate", match=['{is="live"}', '{is=~"l.*|old"}'])) == [
        f'rss{{is="live"}} 2 {now - 10_000}']
    assert "1:5: parse error" in collector.get("/metrics", match="rss{").expect(400).text


def test_own_series_come_once_and_share_a_family_with_another_collectors(world):
    collector = world.collector(name="here")
    collector.push('tidemark_collector_query_workers{collector="here"} 99\n'
                   'tidemark_collector_query_workers{collector="edge"} 4\n')
    lines = collector.get("/metrics", match="tidemark_collector_query_workers").text.splitlines()
    assert [line.split()[1] for line in lines[:2]] == ["HELP", "TYPE"]
    assert lines[2] == 'tidemark_collector_query_workers{collector="edge"} 4'
    assert len(lines) == 4 and 'collector="here"' in lines[3] and not lines[3].endswith(" 99")


def test_promtool_accepts_pushed_series_and_findings(world):
    collector = world.collector(detect_interval="100ms")
    collector.push(PUSHED + "".join(
        f'tidemark_host_oom_kills_total{{host="a"}} {kills} {now_ms() - 10_000 * (2 - kills)}\n'
        for kills in range(3)))
    wait_for(lambda: collector.api("findings"), "a finding")
    world.reporter(collector)
    wait_for(lambda: collector.query("tidemark_program_resident_bytes"), "the reporter's series")
    text = collector.get("/metrics").text
    assert 'kind="oom_kill"' in text
    assert "# TYPE app_requests_total counter\n" in text
    assert "# HELP app_wait_seconds_sum Time in the queue.\n" in text
    subprocess.run([require("promtool"), "check", "metrics"], input=text.encode(), check=True)


def test_a_real_prometheus_scrapes_both(world, collector):
    sent_ms = now_ms() - 30_000
    collector.push(PUSHED + f"dated 1 {sent_ms}\n"
                   + "".join(f'many{{n="{n}"}} 1\n' for n in range(20_000)))
    job = {"scrape_interval": "1s", "honor_labels": True}
    target = {"targets": [f"127.0.0.1:{collector.port}"]}
    prometheus = world.prometheus({"scrape_configs": [
        job | {"job_name": path, "metrics_path": f"/{path}", "params": params,
               "static_configs": [target | {"labels": {"via": path}}]}
        for path, params in (("metrics", {}), ("federate", {"match[]": ['{job="app"}', "dated"]}))
    ]})

    def both_up():
        """One slow scrape makes all stale, so the rest asks about this moment."""
        moment = time.time() - 2
        return prometheus.value("sum(up)", moment) == 2 and moment

    moment = wait_for(both_up, "two scrapes")

    for path in ("metrics", "federate"):
        rows = prometheus.query(f'app_requests_total{{via="{path}",job="app"}}', moment)
        assert {row["metric"]["host"]: row["value"][1] for row in rows} == {
            "a": "7", 'quote" slash\\ line\n größe': "8"}
    assert prometheus.value("count(many)", moment) == 20_000
    assert prometheus.value('timestamp(dated{via="federate"})', moment) == sent_ms / 1000
    assert prometheus.value('count(tidemark_collector_info{via="metrics"})', moment) == 1
