"""What tells alerts apart, what a row's mute covers, and what reaches a receiver."""

import resource

import pytest

from harness import STALE, now_ms, parse_text, run, wait_for
from harness.backfill import DAY, HOUR, MIB, after_passes, backfill, history
from harness.webhook import serving_webhook


@pytest.fixture
def hook():
    with serving_webhook() as server:
        yield server


@pytest.fixture
def collector(world, hook):
    return world.collector(detect_interval="30ms", notify=hook.url, name="edge")


def leak(host="db1", program="app", ago=0, **labels):
    labels = {"host": host, "user": "svc", "program": program, "pid": 7} | labels
    return history("process_anonymous_bytes", labels, lambda t: 100 * MIB + 1e4 * t, DAY, 300,
                   1 + ago)


def silent(host, **labels):
    return [history("host_memory_total_bytes", {"host": host} | labels, 1e9, 600, 10, HOUR)]


def killed(host):
    return [history("host_oom_kills_total", {"host": host}, lambda t: t > 500, 600, 10)]


def full(host):
    return [history("host_memory_total_bytes", {"host": host}, 1e9, HOUR),
            history("host_memory_available_bytes", {"host": host}, 1e7, HOUR)]


def mute(collector, match, until="1h", **fields):
    body = {"match": match, "until": until} | fields
    return collector.post("/api/v1/mutes", json=body).expect(200).json()["data"]


@pytest.mark.parametrize("trouble", [silent, killed, full, lambda host: [leak(host)]])
def test_a_muted_row_does_not_hide_the_next_host(collector, hook, trouble):
    collector.write(trouble("web.1") + trouble("web.2"))
    wait_for(lambda: hook.bodies, "a notification")
    row, = collector.api("findings", group_by="cause")
    mute(collector, row["match"])
    assert after_passes(collector) == []

    collector.write(trouble("webx1"))
    wait_for(lambda: len(hook.bodies) == 2, "the next host")
    assert (hook.bodies[1]["event"], hook.bodies[1]["hosts"]) == ("opened", ["webx1"])
    mute(collector, row["match_everywhere"])
    assert collector.api("findings") == []


def test_each_rows_match_selects_just_its_own_findings(collector):
    collector.write([leak(), leak(unit="a.service", pid=8), leak(team="x", pid=9),
                     leak(team="x", kind="odd", pid=10), leak("db2"), leak(program="other"),
                     *killed("db1"), *full("db5"), *silent("db3"), *silent("db4", team="x")])
    everything = after_passes(collector)
    assert len(everything) == 10
    for group_by in ("cause", "kind,host", "team", "id"):
        rows = collector.api("findings", group_by=group_by)
        assert sum(row["count"] for row in rows) == len(everything)
        for row in rows:
            assert len(collector.api("findings", match=row["match"])) == row["count"], row["match"]


def test_teams_and_collectors_get_their_own_alerts(world):
    alertmanager = world.alertmanager()
    east, west = (world.collector(detect_interval="30ms", alertmanager=alertmanager.url, name=name,
                                  alert_group_by=by)
                  for name, by in (("east", None), ("west", "host")))
    east.write([leak("a", team="x"), leak("b", team="x"), *silent("s", team="y"),
                leak("c", **{"team": "y", "severity": "page", "k8s.zone": "z"})])
    leaks = [leak("d", team="x"), leak("e", team="x")]
    west.write(leaks)

    def alerts():
        names = ("collector", "kind", "team", "host", "exported_severity", "k8s_zone")
        return sorted(" ".join(filter(None, map(alert["labels"].get, names)))
                      for alert in alertmanager.get("/api/v2/alerts").json())

    of_east = ["east host_silent y", "east leak x", "east leak y page z"]
    wait_for(lambda: alerts() == [*of_east, "west leak x d", "west leak x e"], "five alerts")
    west.write([(labels, [(now_ms(), STALE)]) for labels, _ in leaks])
    wait_for(lambda: alerts() == of_east, "just the west's to end")


@pytest.mark.parametrize("names, cause", [("host,pid", "pid changes"), ("a b", "no label's name")])
def test_alerts_cannot_be_grouped_by_what_is_no_lasting_label(names, cause):
    result = run("tidemark-collector", "--alert-group-by", names)
    assert result.returncode != 0 and cause in result.stderr


def test_a_name_adds_no_line_or_escape_to_a_notification(collector, hook):
    name = "a\n[critical] b\x1b[2J\u202e\u2028"
    collector.write([leak(name, name), leak("plain", "plain")])
    wait_for(lambda: len(hook.bodies) == 2, "two notifications")
    texts = {body["labels"]["program"]: body["text"] for body in hook.bodies}
    assert texts[name].count("\n") == texts["plain"].count("\n")
    assert texts[name].replace("\n", "").isprintable() and "a?[critical] b?[2J??" in texts[name]


@pytest.mark.parametrize("match, cause", [
    ('{kind="leek"}', 'unknown kind "leek": expected '), ("leek", "unknown kind"),
    ('{kind=~"lee.+"}', "unknown kind"), ('{kind!="leek"}', "unknown kind"),
    ('{severity="high"}', "expected info, warning, critical")])
def test_a_misspelt_kind_or_severity_is_refused(collector, match, cause):
    for reply in (collector.post("/api/v1/mutes", json={"match": match, "until": "1h"}),
                  collector.get("/api/v1/findings", match=match)):
        assert cause in reply.expect(400).json()["error"]


def test_a_finding_lists_every_mute_that_holds_it_and_detection_counts_it(world, collector):
    assert world.collector(detect_interval=0).api("detection")["state"] == "off"
    assert world.collector().api("detection")["state"] == "starting"
    collector.write([leak(), leak(program="other"),
                     history("host_memory_total_bytes", {"host": "db1"}, 1e12, DAY, 60),
                     history("host_memory_total_bytes", {"host": "new"}, 1e12, 120, 10)])
    mutes = [mute(collector, match, comment=match)
             for match in ('{program="app"}', '{host="far"}', 'leak{program=~"a.*"}')]
    after_passes(collector)
    finding, = collector.api("findings", state="muted")
    row, = collector.api("findings", state="muted", group_by="cause")
    page = collector.api(f"findings/{finding['id']}")
    assert finding["mutes"] == row["mutes"] == page["mutes"] == [mutes[0], mutes[2]]
    assert page["cause_match"] == row["match"]
    status = collector.api("detection")
    assert (status["state"], status["open"], status["muted"]) == ("running", 1, 1)
    assert (status["watched"]["hosts"], status["learning"]["hosts"]) == (2, 1)


def test_a_finding_is_a_series_while_open_and_has_no_deadline_afterwards(collector, hook):
    series = leak()
    collector.write([series, history("host_memory_available_bytes", {"host": "db1"}, 1e9, HOUR)])
    opened = wait_for(lambda: hook.bodies, "a notification")[0]
    assert "runs out" in opened["summary"] and opened["seconds_to_limit"] > 0
    query = f'tidemark_finding_open{{id="{opened["id"]}",collector="edge",program="app"}}'
    wait_for(lambda: collector.value(query) == 1, "the series")
    served = parse_text(collector.get("/metrics", match="tidemark_finding_open").text)
    assert len(served) == 1

    collector.write([(series[0], [(now_ms(), STALE)])])
    wait_for(lambda: collector.value(query) is None, "its end")
    assert collector.value(f"max_over_time({query}[1h])") == 1
    wait_for(lambda: len(hook.bodies) == 2, "the end")
    for ended in hook.bodies[1], collector.restart().api(f"findings/{opened['id']}"):
        assert "runs out" not in ended["summary"]
        assert "seconds_to_limit" not in {*ended, *ended["evidence"]}


def test_a_finding_and_its_mute_outlive_a_reporters_upgrade(collector, hook):
    old = [leak(ago=20), leak(program="known", ago=20)]
    backfill(collector, old)
    wait_for(lambda: len(hook.bodies) == 2, "two notifications")
    before = {finding["labels"]["program"]: finding for finding in collector.api("findings")}
    mute(collector, before["known"]["match"])

    upgrade = []
    for labels, samples in old:
        time, value = samples[-1]
        upgrade += [(labels, [(time + 5000, STALE)]),
                    (labels | {"unit": "app.service"},
                     [(time + t * 1000, value + 1e4 * t) for t in (5, 10, 15)])]
    collector.write(upgrade)
    after_passes(collector, 15)
    found = collector.restart().api("findings", state="all")
    assert sorted((f["id"], f["opened_at"], f["state"]) for f in found) == sorted(
        (before[name]["id"], before[name]["opened_at"], state)
        for name, state in (("app", "open"), ("known", "muted")))
    assert hook.events() == ["opened", "opened"]


WHY = {"verdict": "found", "bytes_per_second": 10000, "suspects": [
    {"share": 0.97, "confidence": "confirmed", "type": "Subscription",
     "stack": [{"module": "libc", "offset": 1},
               {"function": "subscribe", "file": "bus.cc", "line": 41}]}]}


def test_a_ready_reporter_is_asked_once_and_its_answer_is_kept_and_told(collector, hook):
    def push(host, headers={"X-Tidemark-Why": "ready"}):
        return collector.push("up 1\n", host, headers, expect=None)

    def answer(host="db1", **fields):
        body = {"finding": opened["id"], "pid": 7, "why": WHY} | fields
        return collector.post("/api/v1/why", json=body, headers={"X-Tidemark-Source": host}).status

    collector.write([leak()])
    opened = wait_for(lambda: hook.bodies, "a notification")[0]
    assert (push("db1", {}).status, push("db2").status, answer()) == (204, 204, 404)
    asked = wait_for(lambda: push("db1").body, "the question")
    assert asked.decode() == f"why {opened['id']} 7 app\n"
    after_passes(collector)
    assert push("db1").status == 204

    deep = {"a": [[[[[[[[1]]]]]]]]}
    assert [answer("db2"), answer(pid=8), answer(finding="0"), answer(why=3), answer(why=deep),
            answer(why={"a": "x" * 70000})] == [404, 404, 404, 400, 400, 400]
    assert [answer(), answer()] == [204, 404]
    wait_for(lambda: hook.events() == ["opened", "explained"], "the answer to be told")
    sentence = "On db1, 97% of the growth is Subscription, allocated in subscribe (bus.cc:41)."
    assert sentence in hook.bodies[1]["text"]
    finding, = after_passes(collector.restart())
    assert finding["evidence"]["why"] == WHY and finding["summary"].endswith(sentence)
    assert push("db1").status == 204


def troubles(hook):
    return [(body["event"], body["labels"]["trouble"]) for body in hook.bodies
            if body["kind"] == "collector_trouble"]


def test_stuck_forwarding_and_detection_are_told_and_resolve(world, hook):
    engine = world.collector()
    engine.stop()
    collector = world.collector(detect_interval="30ms", detect_after="1s", notify=hook.url,
                                engine=engine.url, forward=f"{engine.url}/api/v1/write")
    collector.push("a 1\n")
    opened = [("opened", "detection"), ("opened", "forwarding")]
    wait_for(lambda: sorted(troubles(hook)) == opened, "both troubles")
    assert collector.api("detection")["state"] == "failing"
    engine.start()
    wait_for(lambda: sorted(troubles(hook)[2:]) == [("resolved", name) for _, name in opened],
             "their ends")


def test_people_are_told_when_nothing_can_be_written(world, hook):
    collector = world.collector(detect_interval="30ms", notify=hook.url)
    unlimited = resource.prlimit(collector.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, (0, unlimited[1]))
    wait_for(lambda: collector.push("a 1\n", expect=None).status == 503 and troubles(hook), "news")
    finding, = collector.api("findings")
    assert (finding["severity"], finding["labels"]["trouble"]) == ("critical", "disk")

    resource.prlimit(collector.pid, resource.RLIMIT_FSIZE, unlimited)
    wait_for(lambda: collector.push("a 1\n", expect=None).status == 204 and troubles(hook)[1:],
             "the end")
    assert troubles(hook) == [("opened", "disk"), ("resolved", "disk")]
    assert collector.restart().api(f"findings/{finding['id']}")["state"] == "resolved"


def test_history_that_a_mistyped_retention_would_delete_is_told_in_time(world, hook):
    first = world.collector()
    first.write([history("host_cpus", {"host": "a"}, lambda t: t, 10 * DAY, HOUR)])
    first.stop()
    typo = world.collector(db=first.db, detect_interval="30ms", notify=hook.url, retention="90m")
    wait_for(lambda: troubles(hook) == [("opened", "trim")], "the warning", timeout=10)
    typo.stop()
    world.collector(db=first.db, detect_interval="30ms", notify=hook.url, retention="90d",
                    port=typo.port)
    wait_for(lambda: troubles(hook)[1:] == [("resolved", "trim")], "its end")
