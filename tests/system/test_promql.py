"""PromQL against Prometheus: its own cases, and random expressions put to a real one."""

import math
import os
import random
import subprocess
import sys
import time

from harness import STALE, program, shared

END = int(time.time()) // 60 * 60 - 120
START = END - 1800
SEED = int(os.environ.get("PROMQL_SEED", 1))
QUERY_COUNT = int(os.environ.get("PROMQL_QUERIES", 300))


def fleet(rng):
    """Series with gaps, restarts and staleness markers. No sample lies on a window's edge, which
    Prometheus 2 includes and 3 does not."""
    for host in ("a", "b", "c"):
        for name in ("java", "sshd"):
            gauge, counter, size, count = [], [], rng.uniform(50, 150), 0
            gap = range(at := rng.randrange(180), at + rng.choice([3, 40]))
            for i in range(rng.randrange(40), rng.randrange(120, 180)):
                time_ms = (START + 10 * i) * 1000 + rng.randrange(100, 900)
                size += rng.uniform(-5, 5)
                count = rng.uniform(1e3, 2e3) if rng.random() < 0.03 else count + rng.uniform(0, 9)
                if i not in gap:
                    gauge.append((time_ms, STALE if rng.random() < 0.02 else size))
                    counter.append((time_ms, count + 1e4))
            yield {"__name__": "size", "host": host, "program": name}, gauge
            yield {"__name__": "work_total", "host": host, "program": name}, counter
        for bound, share in (("0.5", 1), ("2", 3), ("+Inf", 4)):
            yield ({"__name__": "wait_bucket", "host": host, "le": bound},
                   [(time_ms, share * value + rng.uniform(0, 9)) for time_ms, value in counter])


def leaf(rng):
    matchers = rng.choice(["", "", '{host="a"}', '{host=~"a|b",program!="sshd"}', '{host=~"[bc]"}'])
    shift = rng.choice(["", "", "", " offset 3m", " offset -1m", f" @ {START + 900}", " @ end()"])
    window = rng.choice(["[25s]", "[2m]", "[11m]"]) + shift
    over = rng.choice("avg min max sum count last present absent stddev stdvar".split())
    return rng.choice([
        f"size{matchers}{shift}",
        f"size{matchers}{shift}",
        f"{over}_over_time(size{matchers}{window})",
        f"quantile_over_time(0.3, size{matchers}{window})",
        f"{rng.choice(['rate', 'increase', 'irate', 'resets'])}(work_total{matchers}{window})",
        f"{rng.choice(['delta', 'idelta', 'deriv', 'changes'])}(size{matchers}{window})",
        f"predict_linear(size{matchers}[5m], 600)",
        f"timestamp(size{matchers}) - time()",
        "histogram_quantile(0.6, wait_bucket)",
    ])


def expression(rng, depth):
    """Rounding, counting and ranking go only where the last bit of a value cannot tip them."""
    if depth == 0:
        return rng.choice([leaf(rng)] * 6 + [
            "topk by (program) (2, size)", "bottomk(3, size)", "round(size, 5)", "size > 100",
            'count_values("n", floor(size / 30))', "size < bool on (host, program) size offset 2m"])
    left, right = (f"({expression(rng, depth - 1)})" for _ in range(2))
    group = rng.choice(["", " by (host)", " by (program, host)", " without (host)"])
    match = rng.choice(["", "", " on (host)", " ignoring (host)"])
    return rng.choice([
        f"{rng.choice('sum avg min max count group stddev'.split())}{group} {left}",
        f"quantile{group} (0.7, {left})",
        f"{left} {rng.choice(['+', '-', '*', 'and', 'unless'])}{match} {right}",
        f"max{group} ({left} or{match} {right})",
        f"{left} + on (host) group_left max by (host) {right}",
        f"min by (host) {left} * on (host) group_right () {right}",
        f"{rng.choice(['abs', 'absent', '-', '2 * ', 'sort'])}{left}",
        f"clamp({left}, 1, scalar(count(size)) * 20)",
        f'label_replace({left}, "n", "$1-$2", "program", "(.)(.*)")',
        f"{rng.choice(['max', 'sum', 'count'])}_over_time({left}[200s500ms:30s])",
    ])


def table(server, query):
    """None for an error. Both servers must find the same faults."""
    reply = server.get("/api/v1/query_range", query=query, start=START + 15, end=END, step=60)
    if reply.status == 422:
        return None
    return {(tuple(sorted(row["metric"].items())), at): float(value)
            for row in reply.expect(200).json()["data"]["result"] for at, value in row["values"]}


def agree(ours, theirs):
    if ours is None or theirs is None:
        return ours is theirs
    return ours.keys() == theirs.keys() and all(
        math.isclose(value, theirs[key], rel_tol=1e-6, abs_tol=1e-5)
        or (math.isnan(value) and math.isnan(theirs[key])) for key, value in ours.items())


def test_random_expressions_agree_with_a_real_prometheus(world, collector):
    rng = random.Random(SEED)
    series = list(fleet(rng))
    prometheus = world.prometheus()
    prometheus.write(series)
    collector.write(series)

    queries = [expression(rng, rng.randrange(3)) for _ in range(QUERY_COUNT)]
    wanted = [table(prometheus, query) for query in queries]
    assert sum(map(bool, wanted)) > QUERY_COUNT / 2
    assert [query for query, theirs in zip(queries, wanted)
            if not agree(table(collector, query), theirs)] == []


def test_prometheuss_own_cases_pass():
    folder = os.path.dirname(program("tidemark-collector"))
    command = [sys.executable, shared("referees/promql/conformance"), shared("promql/cases.jsonl")]
    subprocess.run(command + ["-v"], env=os.environ | {"TIDEMARK_BIN": folder}, check=True)
