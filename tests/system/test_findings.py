"""A finding's life: grouping, mutes, tuning, restarts, /metrics and notifications."""

import signal
import subprocess

import pytest

from harness import STALE, now_ms, parse_text, require, run, wait_for
from harness.backfill import DAY, HOUR, MIB, after_passes, backfill, history, own_figure
from harness.webhook import serving_webhook

SPINNING = {"address_limit_bytes": 900 * MIB, "virtual_bytes": 899 * MIB,
            "cpu_seconds_total": lambda t: t, "page_faults_total": 77}


@pytest.fixture
def hook():
    with serving_webhook() as server:
        yield server


@pytest.fixture
def collector(world, hook):
    return world.collector(detect_interval="30ms", notify=hook.url,
                           public_url="https://example.org/tidemark/")


def leak(host="db1", program="app"):
    labels = {"host": host, "user": "svc", "program": program, "pid": 7}
    return history("process_anonymous_bytes", labels, lambda t: 100 * MIB + 1e4 * t, DAY, 300, 1)


def exit_of(series):
    return (series[0], [(now_ms(), STALE)])


def stuck_copies(user, count, hosts):
    series = []
    for host in range(hosts):
        labels = {"host": f"grid{host}", "user": user, "program": "Bot.exe"}
        born = [(pid + 1) * DAY // (count + 2) for pid in range(host, count, hosts)]
        for name in ("program_processes", "program_starts_total"):
            series.append(history(name, labels, lambda t: sum(t > b for b in born), DAY, 300))
        for pid in range(host, count, hosts):
            series += [history(f"process_{name}", labels | {"pid": 1000 + pid}, value, HOUR, 300)
                       for name, value in SPINNING.items()]
    return series


def test_161_stuck_copies_of_two_users_are_two_rows_and_two_notifications(collector, hook):
    backfill(collector, stuck_copies("alice", 138, 20) + stuck_copies("bob", 23, 10))
    wait_for(lambda: len(hook.bodies) == 2, "two notifications")
    assert len(after_passes(collector, 3)) == 20 + 10 + 2

    for rows in (collector.api("findings", group_by="cause"),
                 collector.api("findings", group_by="user,program"), hook.bodies):
        assert sorted((row["labels"]["user"], row["processes"], row["host_count"], row["kinds"])
                      for row in rows) == [("alice", 138, 20, ["spinning_at_limit", "pile_up"]),
                                           ("bob", 23, 10, ["spinning_at_limit", "pile_up"])]
    assert len(collector.api("findings", group_by=["kind", "user"])) == 4


def test_a_finding_is_told_once_survives_a_crash_and_resolves(collector, hook):
    series = leak(host="<!channel> & co")
    backfill(collector, [series])
    wait_for(lambda: hook.bodies, "a notification")
    finding, = collector.api("findings")
    opened, = hook.bodies
    assert opened["url"] == f"https://example.org/tidemark/#/findings/{finding['id']}"
    assert opened["url"] in opened["text"] and "&lt;!channel&gt; &amp; co" in opened["text"]
    wait_for(lambda: own_figure(collector, "notifications_sent_total") == 1, "the receipt")
    after_passes(collector)

    collector.kill()
    collector.start()
    assert [(f["id"], f["opened_at"]) for f in after_passes(collector, 2)] == [
        (finding["id"], finding["opened_at"])]

    collector.write([exit_of(series)])
    wait_for(lambda: len(hook.bodies) > 1, "the end")
    assert hook.events() == ["opened", "resolved"]
    assert collector.api("findings") == []
    assert [f["id"] for f in collector.api("findings", state="resolved")] == [finding["id"]]
    page = collector.api(f"findings/{finding['id']}")
    assert [event["event"] for event in page["history"]] == ["opened", "resolved"]


def test_a_notification_is_retried_through_a_restart(collector, hook):
    hook.status = 503
    collector.write([leak()])
    wait_for(lambda: len(hook.refused) >= 2, "a second attempt")
    collector.kill()
    assert "s3cret" not in collector.log() and "it answered 503" in collector.log()
    hook.status = 200
    collector.start()
    wait_for(lambda: hook.bodies, "delivery")
    after_passes(collector, 2)
    assert hook.bodies == hook.refused[:1]


def test_a_mended_address_gets_what_waited_and_a_sound_one_gets_nothing_twice(world, hook):
    with serving_webhook() as wrong, serving_webhook() as mended:
        wrong.status = 404
        first = world.collector("--notify", wrong.url, "--notify", hook.url, detect_interval="30ms")
        first.write([leak()])
        wait_for(lambda: wrong.refused and own_figure(first, "notifications_sent_total"), "tries")
        first.stop()
        for urls in [hook.url], [hook.url, mended.url]:
            collector = world.collector(*(f"--notify={url}" for url in urls), db=first.db,
                                        detect_interval="30ms")
            after_passes(collector, 2)
            collector.stop()
        assert mended.bodies == hook.bodies == wrong.refused[:1]


def test_a_notification_refused_for_good_blocks_no_later_one(collector, hook):
    hook.status = 400
    collector.write([leak(program="first")])
    wait_for(lambda: own_figure(collector, "notifications_dropped_total") == 1, "the refusal")
    hook.status = 200
    collector.write([leak(program="second")])
    assert wait_for(lambda: hook.bodies, "delivery")[0]["labels"]["program"] == "second"


def test_a_mute_hides_and_silences_until_it_is_deleted(collector, hook):
    mute = collector.post("/api/v1/mutes", json={
        "match": '{kind="leak",program=~"a.+"}', "until": "2h", "comment": "known"
    }).expect(200).json()["data"]
    collector.write([leak()])
    assert after_passes(collector, 3) == [] and hook.bodies == []
    assert [f["muted_by"] for f in collector.api("findings", state="muted")] == [mute["id"]]
    assert collector.restart().api("mutes") == [mute]

    collector.delete(f"/api/v1/mutes/{mute['id']}").expect(200)
    collector.delete(f"/api/v1/mutes/{mute['id']}").expect(404)
    assert len(collector.api("findings")) == 1
    wait_for(lambda: hook.events() == ["opened"], "the news")


def test_a_rows_selector_mutes_just_that_row_and_a_mute_expires(collector):
    collector.write([leak("a", 'we"ird\\'), leak("b", 'we"ird\\'), leak("a", "other")])
    after_passes(collector)
    row, = collector.api("findings", group_by="cause", match='{program=~"we.*"}')
    for mute in {"match": row["match"], "until": "1h"}, {"match": "leak", "until": "1s"}:
        collector.post("/api/v1/mutes", json=mute).expect(200)
    wait_for(lambda: [f["labels"]["program"] for f in collector.api("findings")] == ["other"],
             "the short mute to expire")
    assert len(collector.api("findings", state="muted")) == 2


@pytest.mark.parametrize("body, cause", [
    ({"until": "1h"}, "match: missing"),
    ({"match": "{a=", "until": "1h"}, "match: "),
    ({"match": "{}"}, "until: missing"),
    ({"match": "{}", "until": 5}, "until: in the past"),
    ({"match": "{}", "until": 2e12}, "taken for seconds"),
    ({"match": "{}", "for": "1h"}, 'unknown field "for"'),
])
def test_a_wrong_mute_is_refused_with_its_cause(collector, body, cause):
    assert cause in collector.post("/api/v1/mutes", json=body).expect(400).json()["error"]


def test_detect_sections_tune_findings_and_are_reread(world):
    config = world.folder / "collector.ini"
    config.write_text('[detect a]\nmatch = {program="off"}\nkind = leak\noff = true\n'
                      '[detect b]\nmatch = {program="large"}\nmin_growth = 2GiB\n'
                      '[detect c]\nmatch = {program="slow"}\nwarmup = 3d\n')
    collector = world.collector(detect_interval="30ms", config=config)
    backfill(collector, [leak(program=name) for name in ("off", "large", "slow", "plain")])
    assert {f["labels"]["program"]: f["severity"] for f in after_passes(collector)} == {
        "slow": "info", "plain": "warning"}

    config.write_text('[detect a]\nmatch = {program!="off"}\noff = true\n')
    collector.signal(signal.SIGHUP)
    wait_for(lambda: [f["labels"]["program"] for f in collector.api("findings")] == ["off"],
             "the new sections")


def test_a_later_section_turns_findings_on_again(world):
    config = world.folder / "collector.ini"
    config.write_text('[detect a]\noff = true\n[detect b]\nmatch = {program="on"}\noff = false\n'
                      '[detect c]\nwarmup = 1h\n')
    collector = world.collector(detect_interval="30ms", config=config)
    backfill(collector, [leak(program="on"), leak(program="off")])
    assert [f["labels"]["program"] for f in after_passes(collector)] == ["on"]


@pytest.mark.parametrize("match, cause", [
    ('{severity="info"}', "only a mute can go by severity"),
    ('{id="1"}', "only a mute can go by id"), ('{kind="leek"}', 'unknown kind "leek"')])
def test_a_section_that_cannot_mean_what_it_says_is_refused(tmp_path, match, cause):
    config = tmp_path / "collector.ini"
    config.write_text(f"[detect a]\nmatch = {match}\noff = true\n")
    result = run("tidemark-collector", "--config", config, "--db", tmp_path / "unused.db")
    assert result.returncode == 2 and cause in result.stderr


def test_a_pile_of_stuck_copies_stays_open_while_they_spin(collector):
    labels, span = {"host": "a", "user": "u", "program": "bot"}, 12 * HOUR
    born = [HOUR + 900 * copy for copy in range(4)]
    series = [history("program_processes", labels, lambda t: sum(t > b for b in born) or None,
                      span)]
    for pid, birth in enumerate(born):
        series += [history(f"process_{name}", labels | {"pid": 100 + pid}, value, span - birth)
                   for name, value in SPINNING.items()]
    backfill(collector, series)
    told = collector.api("backtest", start=now_ms() / 1000 - span, step="5m",
                         **{"match[]": '{kind="pile_up"}'})
    assert [body["event"] for body in told] == ["opened"]


def test_findings_are_series_that_promtool_accepts(collector):
    collector.write([leak(), history("host_memory_available_bytes", {"host": "db1"}, 1e9, HOUR)])
    finding, = after_passes(collector)
    text = collector.get("/metrics", match='{__name__=~"tidemark_finding.+"}').text
    identity = finding["labels"] | {"id": finding["id"], "kind": "leak"}
    samples = parse_text(text)
    state = {"severity": "warning", "muted": "false"}
    time_left = pytest.approx(1e5, rel=0.01)
    assert ("tidemark_finding_open", identity | state, 1) in samples
    assert ("tidemark_finding_time_to_limit_seconds", identity, time_left) in samples
    assert ("tidemark_findings", {"kind": "leak", "severity": "warning"}, 1) in samples
    subprocess.run([require("promtool"), "check", "metrics"], input=text, text=True, check=True)


def test_retiring_a_host_resolves_its_findings_until_it_is_back(collector, hook):
    def heartbeat(ago):
        return history("host_memory_total_bytes", {"host": "db1"}, 1e9, 600, 10, ago)

    collector.write([heartbeat(HOUR), leak()])
    wait_for(lambda: len(hook.bodies) == 2, "a silent host and a leak")
    collector.delete("/api/v1/hosts/db1").expect(200)
    assert collector.api("findings") == after_passes(collector, 2) == []
    wait_for(lambda: hook.events().count("resolved") == 2, "their ends")

    collector.write([heartbeat(0)])
    assert [finding["kind"] for finding in after_passes(collector)] == ["leak"]


def test_a_muted_alert_ends_in_alertmanager_and_comes_back(world):
    alertmanager = world.alertmanager()
    collector = world.collector(detect_interval="30ms", alertmanager=alertmanager.url)
    collector.write([leak("a"), leak("b")])

    def alerts():
        return alertmanager.get("/api/v2/alerts").json()

    alert, = wait_for(alerts)
    assert alert["labels"]["program"] == "app"
    assert "2 hosts: a, b" in alert["annotations"]["summary"]
    mute = collector.post("/api/v1/mutes", json={"match": "leak", "until": "1h"}).json()["data"]
    wait_for(lambda: not alerts(), "the alert to end")
    collector.delete(f"/api/v1/mutes/{mute['id']}").expect(200)
    assert wait_for(alerts)[0]["labels"] == alert["labels"]
