"""/metrics and /federate for scrapers that can, and cannot, read quoted names."""

import pytest

from harness import wait_for

PUSHED = """# HELP "http.requests_total" Served.
# TYPE "http.requests_total" counter
{"http.requests_total","net.peer"="a.b"} 1
{"twin.name"} 2
{"twin-name"} 3
twin_name 4
labels{"a.b"="x",a_b="y"} 5
"""
PROMETHEUS_3 = ("application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
                "text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,"
                "text/plain;version=0.0.4;q=0.3,*/*;q=0.2")


@pytest.fixture(scope="module")
def dotted(module_world):
    collector = module_world.collector()
    collector.push(PUSHED)
    return collector


@pytest.mark.parametrize("path", ["/metrics", "/federate"])
@pytest.mark.parametrize("accept, name, series", [
    ("*/*", "http_requests_total", 'http_requests_total{net_peer="a.b"}'),
    ("text/plain;escaping=dots;q=0.2, text/plain; escaping=values", "U__http_2e_requests__total",
     'U__http_2e_requests__total{U__net_2e_peer="a.b"}'),
    ("text/plain;escaping=dots", "http_dot_requests__total",
     'http_dot_requests__total{net_dot_peer="a.b"}'),
    (PROMETHEUS_3, '"http.requests_total"', '{"http.requests_total","net.peer"="a.b"}'),
])
def test_names_are_escaped_as_the_scraper_asks(dotted, path, accept, name, series):
    text = dotted.get(path, {"Accept": accept}).expect(200).text
    assert f"# HELP {name} Served.\n# TYPE {name} counter\n{series} 1" in text


def test_prometheus_2_scrapes_every_series_and_merges_none(dotted, world):
    prometheus = world.prometheus({"scrape_configs": [{
        "job_name": "tidemark", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{dotted.port}"]}]}]})
    wait_for(lambda: prometheus.value('http_requests_total{net_peer="a.b"}') == 1)
    assert [prometheus.value(query) for query in (
        "U__twin_2e_name", "U__twin_2d_name", "twin_name", 'labels{U__a_2e_b="x",a_b="y"}'
    )] == [2, 3, 4, 5]
