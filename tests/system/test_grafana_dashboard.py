"""The Grafana dashboard and the Prometheus scrape config in packaging/, against live programs."""

import json
import re
import time

import pytest

from harness import ROOT, now_ms, sample_line, wait_for

DASHBOARD = json.loads((ROOT / "packaging/grafana/tidemark.json").read_text())
QUERIES = [pytest.param(target, id=f"{panel['title']} {target['refId']}")
           for panel in DASHBOARD["panels"] for target in panel["targets"]]
VARIABLES = [variable for variable in DASHBOARD["templating"]["list"]
             if variable["type"] == "query"]


def interpolate(expression):
    """Fills in the variables as Grafana does when All is chosen."""
    values = {variable["name"]: variable["allValue"] for variable in VARIABLES}
    values |= {"__rate_interval": "1m", "__interval": "1m", "__range": "1h"}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expression)


def a_service_with_a_limit():
    """Ten minutes of what a reporter cannot be sure to find on the machine that runs the test."""
    service = {"host": "db1", "cgroup": "/system.slice/db.service"}
    updates = {"host": "db1", "daemon": "db", "type": "row"}
    for step in range(61):
        at_ms = now_ms() - (60 - step) * 10_000
        yield sample_line("tidemark_cgroup_memory_limit_bytes", service, 1 << 30, at_ms)
        yield sample_line("tidemark_cgroup_memory_working_set_bytes", service, 1020 << 20, at_ms)
        yield sample_line("tidemark_updates_total", updates, 50 * step, at_ms)
        yield sample_line("tidemark_host_oom_kills_total", {"host": "db1"}, step // 60, at_ms)


@pytest.fixture(scope="module")
def fleet(module_world):
    # These make it store its own series and its findings often.
    collector = module_world.collector(detect_after="10s", detect_interval="500ms")
    collector.push("".join(a_service_with_a_limit()))
    module_world.reporter(collector, interval="500ms")
    return collector


@pytest.mark.parametrize("target", QUERIES)
def test_each_panel_has_data_and_the_labels_of_its_legend(fleet, target):
    expression = interpolate(target["expr"])

    def ask():
        if target.get("instant"):
            return fleet.query(expression)
        return fleet.query_range(expression, time.time() - 600, time.time() + 1, 15)

    for series in wait_for(ask, expression):
        assert set(re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))) <= set(
            series["metric"])


def test_the_annotations_and_the_table_show_the_open_findings(fleet):
    def shown(expressions):
        return {series["metric"]["id"] for expression in expressions
                for series in fleet.query(interpolate(expression))}

    def are_all_shown():
        wanted = {finding["id"] for finding in fleet.api("findings")
                  if finding["severity"] in ("critical", "warning")}
        return wanted and wanted == shown(annotations) and wanted <= shown([table])

    annotations = [annotation["expr"] for annotation in DASHBOARD["annotations"]["list"]]
    [table] = [panel["targets"][0]["expr"] for panel in DASHBOARD["panels"]
               if panel["title"] == "Open findings"]
    wait_for(are_all_shown)


@pytest.mark.parametrize("variable", VARIABLES, ids=lambda variable: variable["name"])
def test_each_variable_has_choices(fleet, variable):
    selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
    assert wait_for(lambda: fleet.api(f"label/{label}/values", match=interpolate(selector)), label)


def test_prometheus_scrapes_with_the_shipped_config(world, collector):
    collector.push('relayed{job="billing"} 7\n')
    config = (ROOT / "packaging/prometheus/scrape.yml").read_text()
    config = config.replace("127.0.0.1:8433", f"127.0.0.1:{collector.port}").replace("30s", "1s")
    prometheus = world.prometheus(config)
    assert wait_for(lambda: prometheus.value('relayed{job="billing"}'), "a scrape") == 7
