"""tidemark import, on what condor_status -collector -long prints."""

import pytest

from harness import now_ms, run


def import_ads(collector, text):
    result = run("tidemark", "import", "-", "--host", "cm", "--collector", collector.url,
                 input=text)
    assert result.returncode == 0, result.stderr


def test_a_collectors_ads_become_counters_at_their_own_times(world):
    collector = world.collector()
    start = now_ms() // 1000 - 600
    import_ads(collector, "".join(
        f'MyType = "{kind}"\nMachine = "pool-a"\nStatsLastUpdateTime = {start + later}\n'
        f"UpdatesTotal_Slot = {count}\nRecentUpdatesTotal_Slot = 7\n\n"
        for kind, later, count in [("Collector", 0, 100), ("Scheduler", 30, 5),
                                   ("Collector", 60, 3100)]))
    [series] = collector.export('tidemark_updates_total{host="cm",pool="pool-a",type="Slot"}')
    assert series["values"] == [100, 3100]
    assert series["timestamps"] == [start * 1000, (start + 60) * 1000]


def test_counts_of_the_recent_window_become_an_even_rate(world):
    collector = world.collector()
    import_ads(collector, "RecentStatsLifetime = 600\nRecentUpdatesTotal_Start = 30000\n")
    rate = collector.value('rate(tidemark_updates_total{type="Start"}[10m])')
    assert rate == pytest.approx(50, rel=0.02)
