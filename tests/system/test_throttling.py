"""Coalescing, source limits, folding, and the accounts of them."""

import time

from harness import now_ms, run, wait_for

FOLD_SLOTS = "sum without (slot) (slot_memory_bytes)"


def account(collector, source):
    row = next(row for row in collector.api("sources") if row["source"] == source)
    assert row["received"] == row["stored"] + row["coalesced"] + row["folded"] + row["refused"]
    return row


def lines(name, label, numbers, value=1, time_ms=""):
    return "".join(f'{name}{{{label}="{number}"}} {value} {time_ms}\n' for number in numbers)


def test_a_thousand_hertz_stores_three_a_second_and_keeps_a_spike(collector):
    start = (now_ms() // 1000 - 10) * 1000
    for first in range(0, 3000, 50):
        collector.push("".join(f"fast {1e6 if n == 1234 else n % 7} {start + n}\n"
                               for n in range(first, first + 50)), source="fast")
    [series] = collector.export("fast")
    assert [time_ms - start for time_ms in series["timestamps"]] == [
        0, 6, 999, 1001, 1234, 1999, 2001, 2002, 2999]
    row = account(collector, "fast")
    assert (row["received"], row["stored"]) == (3000, 9)


def test_a_replayed_spool_is_not_thinned(collector):
    now = now_ms()
    collector.push(f"spooled 1 {now}")
    collector.push("".join(f"spooled {n} {now - n * 1000}\n" for n in range(500, 0, -1)))
    assert len(collector.export("spooled")[0]["values"]) == 501


def test_a_source_over_its_rate_waits_and_others_do_not(world):
    collector = world.collector(source_rate=10)
    collector.push(lines("flood", "n", range(6010)), source="loud")

    text = collector.push("deferred 1", source="loud", expect=429)
    write = collector.write([({"__name__": "deferred"}, [(now_ms(), 1)])], "loud", expect=503)
    for reply in (text, write):
        assert 500 < int(reply.headers["Retry-After"]) <= 601
        assert "--source-rate" in reply.json()["error"]
    collector.push("quiet 1", source="quiet")

    assert collector.value("count(flood)") == 6010
    assert collector.query("deferred") == []
    row = account(collector, "loud")
    assert (row["received"], row["deferred"], row["throttled"]) == (6010, 2, True)
    assert account(collector, "quiet")["deferred"] == 0


def test_waiting_as_told_is_enough(world):
    collector = world.collector(source_rate=100)
    for _ in range(100):
        reply = collector.push(lines("paced", "n", range(150)), expect=None)
        if reply.status == 429:
            break
    time.sleep(int(reply.expect(429).headers["Retry-After"]))
    collector.push(lines("paced", "n", range(150)))


def test_series_past_the_limit_are_skipped_until_there_is_room(world):
    collector = world.collector(source_series=10, min_interval=0)
    now = now_ms()
    collector.push(lines("never", "n", range(10)) + "not a sample", source="a", expect=400)
    collector.push(lines("limited", "n", range(15), 1, now - 3), source="a")
    collector.push(lines("limited", "n", range(14, -1, -1), 2, now - 2), source="a")
    collector.push(lines("others", "n", range(10)), source="b")
    assert collector.value("sum(limited)") == 20
    assert collector.value("count(others)") == 10
    row = account(collector, "a")
    assert (row["refused_by_reason"]["series_limit"], row["live_series"]) == (10, 10)
    assert collector.log().count('the source "a" has more than 10 series') == 1

    collector.push(f'# STALE limited{{n="0"}} {now - 1}\n' + lines("limited", "n", (20, 21)), "a")
    assert len(collector.api("series", match="limited")) == 11
    assert collector.value('limited{n="20"}') == 1


def test_the_table_of_sources_is_bounded(world):
    collector = world.collector(max_sources=5)
    for number in range(20):
        collector.push(lines("many", "n", [number]), source=f"host-{number}")
    assert len(collector.api("sources")) == 6
    assert account(collector, "[other]")["received"] == 15
    assert collector.value("count(many)") == 20
    page = collector.api("sources", after="host-1", limit=2)
    assert [row["source"] for row in page] == ["host-2", "host-3"]


def test_ten_thousand_churning_children_cost_only_their_parents(world):
    collector = world.collector(fold=FOLD_SLOTS, fold_interval="100ms", source_series=10_000)
    start = now_ms() - 10_000

    def slots(generation):
        return [f'slot_memory_bytes{{host="h{n % 10}",slot="{generation}-{n}"}}'
                for n in range(10_000)]

    for generation in (1, 2, 3):
        at = start + generation
        ended = [f"# STALE {series} {at}\n" for series in slots(generation - 1) if generation > 1]
        fresh = [f"{series} {generation} {at}\n" for series in slots(generation)]
        collector.push("".join(ended + fresh), source="pool")
        wait_for(lambda: collector.value('slot_memory_bytes{host="h3"}') == 1000 * generation)

    assert len(collector.api("series", match="slot_memory_bytes")) == 10
    collector.push('slot_memory_bytes{host="h0",slot="one too many"} 1', source="pool")
    row = account(collector, "pool")
    assert (row["folded"], row["stored"], row["refused"]) == (50_000, 0, 1)


def test_the_first_matching_rule_wins_and_an_empty_group_ends(world):
    collector = world.collector(
        fold=['max by (kind) (m{kind="peak"})', "sum by (kind) (m)"], fold_interval="100ms")
    now = now_ms()
    collector.push('m{kind="peak",slot="bad"} 99\nnot a sample', expect=400)
    collector.push("".join(f'm{{kind="{kind}",slot="{slot}"}} {slot} {now - 1}\n'
                           for kind in ("peak", "total") for slot in (1, 2)))
    wait_for(lambda: collector.value('m{kind="total"}') == 3)
    assert collector.value('m{kind="peak"}') == 2

    # A series with the aggregate's own labels is one more member.
    collector.push('m{kind="total"} 10')
    wait_for(lambda: collector.value('m{kind="total"}') == 13)
    collector.push("".join(f'# STALE m{{kind="peak",slot="{slot}"}} {now}\n' for slot in (1, 2)))
    wait_for(lambda: not collector.query('m{kind="peak"}'))


def test_a_folded_counter_never_falls_even_through_a_restart(world):
    collector = world.collector(fold="sum(jobs_total)", fold_interval="100ms", min_interval=0)
    now = now_ms()
    collector.push(lines("jobs_total", "slot", (1, 2), 100, now - 3))
    wait_for(lambda: collector.value("jobs_total") == 200)
    collector.push(f'# STALE jobs_total{{slot="2"}}\njobs_total{{slot="1"}} 105 {now - 2}')
    wait_for(lambda: collector.value("jobs_total") == 205)

    collector.restart()
    collector.push(f'jobs_total{{slot="1"}} 105 {now - 1}\njobs_total{{slot="1"}} 107 {now}')
    wait_for(lambda: collector.value("jobs_total") == 207)
    values = collector.export("jobs_total")[0]["values"]
    assert values == sorted(values)


def test_a_bad_rule_is_refused_at_the_start(tmp_path):
    result = run("tidemark-collector", "--db", tmp_path / "db", "--fold", "median(m)")
    assert result.returncode == 2
    assert "--fold" in result.stderr and "sum, min, max, avg or count" in result.stderr


def test_the_accounts_are_stored_as_series(collector):
    collector.push("counted 1\ncounted 1 5", source="a")
    wait_for(lambda: collector.value('tidemark_collector_source_received_total{source="a"}') == 2)
    assert collector.value('tidemark_collector_source_refused_total{reason="too_old"}') == 1
    assert collector.value('tidemark_collector_source_backlog_total{source="a"}') == 1
