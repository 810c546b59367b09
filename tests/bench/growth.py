"""How the collector's costs grow with ten times the series, ten times the history, and churn."""

import argparse
import contextlib
import random
import statistics
import time

from racelib import RaceError, encode, queries, report
from racelib.modes import MIB
from racelib.send import Sender
from racelib.server import Server, scratch_home
from racelib.targets import TARGETS, disk_bytes
from racelib.workload import METRICS, PROGRAMS, RESIDENT, Workload

TIDEMARK = TARGETS["tidemark"]
DAY_S = 86_400
DAY_ROUNDS = 8640
CHURN_STEP_S = 600
CHURN_SPACING_S = 300
ONE_SERIES_QUERIES = 500


def ingest(home, work):
    lanes = encode.remote_write(work)
    with Server(TIDEMARK, home) as server:
        Sender(lanes, server.port).send()
        server.flush()
        server.stop()
    return {
        "series": work.series,
        "samples": work.samples,
        "CPU a sample, ns": server.cpu_s() / work.samples * 1e9,
        "peak memory, MiB": server.peak_rss / MIB,
        "file, MiB": disk_bytes(server.data) / MIB,
    }


def one_series_ms(contestants):
    """The servers take turns, so that the machine's mood is the same for all."""
    rng = random.Random(1)
    took = [[queries.ask(server, queries.any_series_any_hour(work, rng))
             for server, work in contestants] for _ in range(ONE_SERIES_QUERIES)]
    return [statistics.median(column) * 1000 for column in zip(*took)]


def compare(workloads):
    with contextlib.ExitStack() as stack:
        homes = {title: stack.enter_context(scratch_home()) for title in workloads}
        figures = {title: ingest(homes[title], work) for title, work in workloads.items()}
        contestants = [(stack.enter_context(Server(TIDEMARK, homes[title])), work)
                       for title, work in workloads.items()]
        for server, work in contestants:
            for check in queries.read_back(work):
                queries.ask(server, check)
        for column, took_ms in zip(figures.values(), one_series_ms(contestants)):
            column["one-series query, ms"] = took_ms
    print(report.comparison(figures))


def ten_times_the_series(scale):
    hosts = 1000 // scale
    compare({f"{factor}x series": Workload(hosts * factor, 60, seed=1) for factor in (1, 10)})


def ten_times_the_history(scale):
    rounds = DAY_ROUNDS // scale
    compare({f"{factor}x history": Workload(5, rounds * factor, seed=1) for factor in (1, 10)})


def churning_requests(active, start_s, steps):
    """Each step gives another tenth of the series a new pid."""
    def tenth(born):
        return "".join(
            f'{METRICS[RESIDENT]}{{host="host-{slot // len(PROGRAMS)}",'
            f'pid="{(born + 10) * active + slot}",program="{PROGRAMS[slot % len(PROGRAMS)]}"}}'
            f" {4096 * (slot + 1)} @\n" for slot in range(born % 10, active, 10)).encode()

    alive = [tenth(born) for born in range(steps.start - 10, steps.start)]
    for step in steps:
        alive = [*alive[1:], tenth(step)]
        for offset_s in range(0, CHURN_STEP_S, CHURN_SPACING_S):
            time_ms = (start_s + step * CHURN_STEP_S + offset_s) * 1000
            yield encode.text_request(b"".join(alive).replace(b"@", b"%d" % time_ms))


def check_active(server, at_s, active):
    answer, _ = server.api(queries.INSTANT, {"query": f"count({METRICS[RESIDENT]})", "time": at_s})
    if [queries.value_of(row) for row in answer["result"]] != [active]:
        raise RaceError(f"WRONG ANSWER: {answer['result']}, not {active} series")


def a_week_of_churn(scale):
    active, steps_a_day = 10_000 // scale, DAY_S // CHURN_STEP_S
    start_s = int(time.time()) - 7 * DAY_S - 60
    rows = [["day", "series seen", "anonymous memory, MiB", "peak memory, MiB", "file, MiB"]]
    with scratch_home() as home, Server(TIDEMARK, home) as server:
        for day in range(7):
            steps = range(day * steps_a_day, (day + 1) * steps_a_day)
            Sender(encode.in_order(churning_requests(active, start_s, steps)), server.port).send()
            server.flush()
            rows.append([
                day + 1, active + (steps.stop - 1) * active // 10,
                server.memory_bytes("RssAnon") / MIB, server.memory_bytes("VmHWM") / MIB,
                disk_bytes(server.data) / MIB])
        for day in range(7):
            check_active(server, start_s + day * DAY_S + CHURN_SPACING_S + 1, active)
    print(f"{active:,} active series, a tenth replaced every ten minutes\n{report.aligned(rows)}")


PARTS = {"series": ten_times_the_series, "history": ten_times_the_history, "churn": a_week_of_churn}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="a twentieth of the size")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts:
        PARTS[part](20 if options.quick else 1)
        print(flush=True)


if __name__ == "__main__":
    report.exit_with(main)
