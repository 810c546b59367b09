"""A 30-day chart of one host and a 30-day maximum over the fleet, beside VictoriaMetrics."""

import argparse
import time

import numpy as np

from racelib import encode, queries, report, workload
from racelib.queries import INSTANT, RANGE, Query, by_program, points_of, same, value_of
from racelib.send import Sender
from racelib.server import Server, scratch_home
from racelib.targets import TARGETS
from racelib.workload import PROGRAMS

METRIC = workload.METRICS[workload.RESIDENT]
SPAN_S = 30 * 86_400
CHART_STEP_S = 3600
ROUNDS_A_REQUEST = 360


class Month:
    """The resident memory of each host's programs: requests to send, and what to expect back."""

    def __init__(self, hosts, spacing_s):
        rng = np.random.default_rng(1)
        self.end_s = int(time.time()) - workload.END_MARGIN_S
        self.rounds = SPAN_S // spacing_s
        self.maxima = np.zeros(len(PROGRAMS))
        grid_ms = (self.end_s - SPAN_S + np.arange(self.rounds) * spacing_s) * 1000
        requests = []
        for host in range(hosts):
            # The last host's samples are kept, for its chart. None falls on a whole second.
            self.host = workload.Workload.host_name(host)
            self.times_ms = grid_ms + rng.integers(10, 990) + rng.integers(-4, 5, self.rounds)
            pages = np.exp(rng.uniform(np.log(1e3), np.log(2e5), len(PROGRAMS)))
            kinds = workload.choose_behaviours(rng, len(PROGRAMS))
            self.values = workload.memory_bytes(rng, pages, kinds, self.rounds)
            self.maxima = np.maximum(self.maxima, self.values.max(axis=0))
            requests.append(list(self._requests()))
        self.lanes = encode.in_order(wire for wires in zip(*requests) for wire in wires)

    def _requests(self):
        labels = [{"__name__": METRIC, "host": self.host, "program": name} for name in PROGRAMS]
        for first in range(0, self.rounds, ROUNDS_A_REQUEST):
            rounds = slice(first, first + ROUNDS_A_REQUEST)
            yield encode.history_request(labels, self.values[rounds], self.times_ms[rounds])


def host_chart(month, shift):
    """The highest value of each hour, so that no spike is lost, as the pages ask for it."""
    edges_s = np.arange(month.end_s - SPAN_S, month.end_s, CHART_STEP_S) + shift
    edges = np.searchsorted(month.times_ms, edges_s * 1000)
    highest = np.maximum.reduceat(month.values, edges)[:-1]
    wanted = [np.column_stack((edges_s[1:] * 1000, column)) for column in highest.T]
    params = {"query": f'max_over_time({METRIC}{{host="{month.host}"}}[{CHART_STEP_S}s])',
              "start": edges_s[1], "end": edges_s[-1], "step": CHART_STEP_S}
    return Query(RANGE, params, lambda data: same(by_program(data, points_of), wanted))


def fleet_maximum(month, shift):
    params = {"query": f"max by (program) (max_over_time({METRIC}[{SPAN_S + 30}s]))",
              "time": month.end_s + shift}
    return Query(INSTANT, params, lambda data: same(by_program(data, value_of), month.maxima))


def measure(target, month):
    with scratch_home() as home:
        with Server(target, home, *target.keep_all_flags) as server:
            Sender(month.lanes, server.port).send()
            server.flush()
            server.compact_and_stop()
        with Server(target, home, *target.keep_all_flags) as server:
            server.settle()
            return {f"{query.__name__}_ms": queries.median_ms(server, query, month)
                    for query in (host_chart, fleet_maximum)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=20, help="each has 20 series (default: 20)")
    parser.add_argument("--spacing", type=int, default=10, help="in seconds (default: 10)")
    parser.add_argument("--quick", action="store_true", help="2 hosts, a sample a minute")
    options = parser.parse_args()
    if options.quick:
        options.hosts, options.spacing = 2, 60
    month = Month(options.hosts, options.spacing)
    print(f"30 days: {options.hosts * len(PROGRAMS):,} series x {month.rounds:,} samples")
    print(report.comparison({f"{target.name} {target.version()}": measure(target, month)
                             for target in (TARGETS["vm"], TARGETS["tidemark"])}))


if __name__ == "__main__":
    report.exit_with(main)
