"""The questions put to a server, each with the answer worked out from the workload.

A timed query takes `shift`, seconds by which its times move. Every repetition has
its own, so a cache of results cannot help.
"""

import statistics
from typing import Callable, NamedTuple

import numpy as np

from . import RaceError
from .workload import CPU, METRICS, PROGRAMS, RESIDENT, SERIES_PER_HOST

INSTANT, RANGE = "/api/v1/query", "/api/v1/query_range"
RATE_WINDOW_S = 300
REPEATS = 5  # after one untimed warm-up
MIN_ROUNDS = 40  # enough for one whole rate window


class Query(NamedTuple):
    path: str
    params: dict
    is_right: Callable


def ask(server, query):
    """Returns the latency in seconds; raises if the answer is wrong."""
    data, took_s = server.api(query.path, query.params)
    try:
        right = query.is_right(data)
    except (KeyError, IndexError, TypeError, ValueError):
        right = False
    if not right:
        asked = query.params.get("query", query.path)
        raise RaceError(f"WRONG ANSWER to {asked}: {str(data)[:200]}")
    return took_s


def median_ms(server, make, work):
    """The latency of the query that make(work, shift) gives."""
    took = [ask(server, make(work, shift)) for shift in range(1 + REPEATS)]
    return statistics.median(took[1:]) * 1000


def same(got, wanted, tolerance=0.0):
    got, wanted = np.asarray(got, float), np.asarray(wanted, float)
    return got.shape == wanted.shape and np.allclose(got, wanted, rtol=tolerance, atol=0)


def value_of(row):
    return float(row["value"][1])


def points_of(row):
    return [(round(float(at) * 1000), float(value)) for at, value in row["values"]]


def _only(data):
    (row,) = data["result"]
    return row


def by_program(data, read):
    rows = sorted(data["result"], key=lambda row: PROGRAMS.index(row["metric"]["program"]))
    if tuple(row["metric"]["program"] for row in rows) != PROGRAMS:
        raise ValueError("not one row per program")
    return [read(row) for row in rows]


def _everything(work):
    """A range selector which covers every sample from end_s or soon after."""
    return f"[{work.end_s - work.start_s + 30}s]"


def _selector(work, series):
    labels = work.labels(series)
    return f'{labels["__name__"]}{{host="{labels["host"]}",program="{labels["program"]}"}}'


def _resident_at(work, at_s):
    return work.metric(RESIDENT)[work.latest_round(at_s), np.arange(work.hosts)]


def _steps(work, lead_s, least_step_s, most_steps, shift):
    step_s = max(least_step_s, (work.end_s - work.start_s) // most_steps)
    steps = np.arange(work.start_s + lead_s, work.end_s - 20, step_s) + shift
    return steps, {"start": steps[0], "end": steps[-1], "step": step_s}


def _busiest(work, metric):
    """(host, series) of the series of this metric which changes most often."""
    changes = np.count_nonzero(np.diff(work.metric(metric), axis=0), axis=0)
    instance = int(changes.argmax())
    return instance // len(PROGRAMS), instance * len(METRICS) + metric


def one_series(work, shift):
    return _one_series(work, *_busiest(work, RESIDENT), *_steps(work, 10, 10, 1440, shift))


def any_series_any_hour(work, rng):
    """A shorter history is asked for whole."""
    series = rng.randrange(work.hosts * len(PROGRAMS)) * len(METRICS) + RESIDENT
    start_s = rng.randint(work.start_s + 10, max(work.start_s + 10, work.end_s - 3600))
    steps = np.arange(start_s, min(start_s + 3600, work.end_s), 10)
    params = {"start": steps[0], "end": steps[-1], "step": 10}
    return _one_series(work, series // SERIES_PER_HOST, series, steps, params)


def _one_series(work, host, series, steps, params):
    rounds = np.searchsorted(work.times_ms[:, host], steps * 1000) - 1
    wanted = np.column_stack((steps * 1000, work.values[rounds, series]))
    params["query"] = _selector(work, series)
    return Query(RANGE, params, lambda data: same(points_of(_only(data)), wanted))


def sum_by(work, shift):
    at_s = work.end_s - shift
    wanted = _resident_at(work, at_s).sum(axis=0)
    params = {"query": f"sum by (program) ({METRICS[RESIDENT]})", "time": at_s}
    return Query(INSTANT, params, lambda data: same(by_program(data, value_of), wanted))


def topk(work, shift):
    at_s = work.end_s - shift
    wanted = np.sort(_resident_at(work, at_s), axis=None)[-10:]
    params = {"query": f"topk(10, {METRICS[RESIDENT]})", "time": at_s}
    return Query(INSTANT, params, lambda data: same(sorted(map(value_of, data["result"])), wanted))


def rate_sum_by(work, shift):
    """Accepts Prometheus's rate, or VictoriaMetrics's, which starts a sample earlier."""
    steps, params = _steps(work, RATE_WINDOW_S + 20, 60, 288, shift)
    cpu, hosts = work.metric(CPU), np.arange(work.hosts)

    def slope(at_s, first_offset):
        first = work.latest_round(at_s - RATE_WINDOW_S) + first_offset
        last = work.latest_round(at_s)
        seconds = (work.times_ms[last, hosts] - work.times_ms[first, hosts]) / 1000
        return ((cpu[last, hosts] - cpu[first, hosts]) / seconds[:, None]).sum(axis=0)

    def is_right(data):
        got = np.array(by_program(data, points_of))
        return same(got[:, :, 0], [steps * 1000] * len(PROGRAMS)) and any(
            same(got[:, :, 1].T, [slope(at_s, offset) for at_s in steps], 1e-6)
            for offset in (1, 0)
        )

    params["query"] = f"sum by (program) (rate({METRICS[CPU]}[{RATE_WINDOW_S}s]))"
    return Query(RANGE, params, is_right)


def max_over_time(work, shift):
    wanted = work.metric(RESIDENT).max(axis=(0, 1))
    text = f"max by (program) (max_over_time({METRICS[RESIDENT]}{_everything(work)}))"
    params = {"query": text, "time": work.end_s + shift}
    return Query(INSTANT, params, lambda data: same(by_program(data, value_of), wanted))


def label_values(work, shift):
    wanted = sorted(work.host_name(host) for host in range(work.hosts))
    params = {"start": work.start_s, "end": work.end_s + shift}
    return Query("/api/v1/label/host/values", params, lambda data: sorted(data) == wanted)


TIMED = (one_series, sum_by, topk, rate_sum_by, max_over_time, label_values)


def _total(work, function, metric, wanted, tolerance=0.0):
    text = f"sum({function}({METRICS[metric]}{_everything(work)}))"
    params = {"query": text, "time": work.end_s}
    return Query(INSTANT, params, lambda data: same(value_of(_only(data)), wanted, tolerance))


def _raw(work, metric, tolerance):
    host, series = _busiest(work, metric)

    def is_right(data):
        row = _only(data)
        times, values = zip(*points_of(row))
        return (
            row["metric"] == work.labels(series)
            and same(times, work.times_ms[:, host])
            and same(values, work.values[:, series], tolerance)
        )

    params = {"query": _selector(work, series) + _everything(work), "time": work.end_s}
    return Query(INSTANT, params, is_right)


def read_back(work):
    """For each metric: the count, the sum and one raw series. Integers must be exact."""
    for metric in range(len(METRICS)):
        values, tolerance = work.metric(metric), 1e-11 if metric == CPU else 0.0
        yield _total(work, "count_over_time", metric, values.size)
        yield _total(work, "sum_over_time", metric, values.sum(), tolerance)
        yield _raw(work, metric, tolerance)


def stored_counts(server, work):
    """How many samples the server holds of each series."""
    hosts = {work.host_name(host): host for host in range(work.hosts)}
    counts = np.zeros((work.hosts, len(PROGRAMS), len(METRICS)), int)
    for metric, name in enumerate(METRICS):
        params = {"query": f"count_over_time({name}{_everything(work)})", "time": work.end_s}
        for row in server.api(INSTANT, params)[0]["result"]:
            labels = row["metric"]
            counts[hosts[labels["host"]], PROGRAMS.index(labels["program"]), metric] = value_of(row)
    return counts.ravel()
