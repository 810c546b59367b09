"""The two contests. Each runs one target once and returns {figure: number}."""

import os
import random

import numpy as np

from . import queries
from .send import Sender
from .server import Server
from .targets import disk_bytes

MIB = 1 << 20


def _finish_ingest(server, work, sent):
    server.flush()
    server.stop()
    return {
        "samples_per_cpu_s": work.samples / server.cpu_s(),
        "samples_per_wall_s": work.samples / sent.wall_s,
        "server_cpu_s": server.cpu_s(),
        "of_which_system_s": server.usage.ru_stime,
        "sender_cpu_s": sent.cpu_s,
        "busy_retries": sent.retries,
        "load_average": os.getloadavg()[0],
        "ingest_peak_rss_mib": server.peak_rss / MIB,
        "stopped_bytes_per_sample": disk_bytes(server.data) / work.samples,
    }


def _reopen(server, work):
    server.settle()
    figures = {"restart_s": server.ready_s, "restart_cpu_s": server.cpu_s()}
    for query in queries.read_back(work):
        queries.ask(server, query)
    for make in queries.TIMED:
        figures[f"{make.__name__}_ms"] = queries.median_ms(server, make, work)
    compacted = server.compact_and_stop()
    return {"compacted_bytes_per_sample": compacted / work.samples, **figures}


def bench(target, home, work, lanes, options, _run):
    """First life: take the samples and stop. Second life: answer for them."""
    with Server(target, home) as server:
        figures = _finish_ingest(server, work, Sender(lanes, server.port, options.limit).send())
    with Server(target, home) as server:
        return figures | _reopen(server, work)


def crash(target, home, work, lanes, options, run):
    """Kills the server 40 to 90% of the way in; run n cuts every target at one place."""
    share = random.Random(f"{work.seed}/{run}").uniform(0.4, 0.9)
    cut_after = int(share * sum(map(len, lanes)))
    with Server(target, home) as server:
        sent = Sender(lanes, server.port, options.limit).send(cut_after, server.kill)
    with Server(target, home) as server:
        server.flush()
        stored = queries.stored_counts(server, work)
        server.stop()
    promised = np.zeros(work.series, int)
    for request in sent.acknowledged:
        np.add.at(promised, request.series_numbers(), 1)
    lost = int(np.maximum(promised - stored, 0).sum())
    return {
        "acknowledged_samples": int(promised.sum()),
        "lost_samples": lost,
        "lost_percent": 100 * lost / promised.sum(),
        "killed_after_s": sent.wall_s,
        "restart_s": server.ready_s,
    }


MODES = {"bench": bench, "crash": crash}
