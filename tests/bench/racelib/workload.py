"""The samples: a seeded fleet of hosts, each running the same 20 programs.

Series number s is (host * 20 + program) * 5 + metric. Values depend only on the
seed and the size; timestamps also on the clock, as the data ends near now.
"""

import time

import numpy as np

PAGE = 4096
SPACING_MS = 10_000
JITTER_MS = 4
END_MARGIN_S = 60  # VictoriaMetrics hides the newest 30 s from queries.

METRICS = (
    "tidemark_program_resident_bytes",
    "tidemark_program_private_bytes",
    "tidemark_program_virtual_bytes",
    "tidemark_program_processes",
    "tidemark_program_cpu_seconds_total",
)
RESIDENT, PRIVATE, VIRTUAL, PROCESSES, CPU = range(len(METRICS))
PROGRAMS = (
    "sshd", "systemd", "cron", "rsyslogd", "nginx", "postgres", "redis-server",
    "java", "node", "python3", "dockerd", "containerd", "chronyd", "dbus-daemon",
    "haproxy", "memcached", "php-fpm", "gunicorn", "firefox", "emacs",
)
USERS = ("root", "www-data", "daemon", "app", "deploy")
SERIES_PER_HOST = len(PROGRAMS) * len(METRICS)


# Each behaviour gives pages above a base, as an array [round, series].


def _flat(rng, base, rounds):
    """Moves about once in 200 samples."""
    size = (rounds, len(base))
    steps = np.rint(rng.normal(0, base * 0.01, size))
    return np.cumsum(steps * (rng.random(size) < 0.005), axis=0)


def _walk(rng, base, rounds):
    """Moves every sample by about 0.1%."""
    steps = rng.normal(0, 2 + base * 0.001, (rounds, len(base)))
    return np.cumsum(np.rint(steps), axis=0)


def _sawtooth(rng, base, rounds):
    """Allocates unevenly and is collected every 1 to 10 minutes."""
    ceiling = base * rng.uniform(0.2, 0.8, len(base))
    pace = ceiling / rng.uniform(6, 60, len(base))
    grown = np.cumsum(rng.uniform(0.5, 1.5, (rounds, len(base))) * pace, axis=0)
    return np.rint((grown + rng.uniform(0, ceiling)) % ceiling)


def _leak(rng, base, rounds):
    """Gains a few pages a sample and never gives any back."""
    pace = rng.uniform(0.2, 8, len(base))
    return np.cumsum(rng.poisson(pace, (rounds, len(base))), axis=0)


BEHAVIOURS = ((_flat, 0.60), (_walk, 0.25), (_sawtooth, 0.10), (_leak, 0.05))


def choose_behaviours(rng, count):
    return rng.choice(len(BEHAVIOURS), count, p=[share for _, share in BEHAVIOURS])


def memory_bytes(rng, base, kinds, rounds):
    """[round, series], from each series' size in pages and its behaviour."""
    base = np.rint(base)
    pages = np.empty((rounds, len(base)))
    for kind, (behaviour, _) in enumerate(BEHAVIOURS):
        chosen = kinds == kind
        pages[:, chosen] = base[chosen] + behaviour(rng, base[chosen], rounds)
    return np.maximum(pages, 1) * PAGE


def _processes(rng, count, rounds):
    size = (rounds, count)
    steps = rng.choice((-1, 1), size) * (rng.random(size) < 0.003)
    return np.maximum(rng.geometric(0.5, count) + np.cumsum(steps, axis=0), 1)


def _cpu_seconds(rng, kinds, rounds):
    """Programs with flat memory are nearly idle; the rest use a few percent."""
    count = len(kinds)
    pace = np.where(kinds == 0, 0.1, 20) * rng.lognormal(0, 1, count)
    ticks = np.cumsum(rng.poisson(pace, (rounds, count)), axis=0)
    earlier = np.rint(pace * rng.uniform(1e3, 1e5, count)) + 100
    return (earlier + ticks) / 100


class Workload:
    """values[round, series], times_ms[round, host], and the labels to match."""

    def __init__(self, hosts, rounds, seed):
        rng = np.random.default_rng(seed)
        self.hosts, self.rounds, self.seed = hosts, rounds, seed
        self.series = hosts * SERIES_PER_HOST
        self.samples = self.series * rounds
        self.end_s = int(time.time()) - END_MARGIN_S
        self.start_s = self.end_s - rounds * SPACING_MS // 1000
        self.times_ms = self._make_times(rng)
        self.values = self._make_values(rng)
        self._patch = rng.integers(0, 3, hosts * len(PROGRAMS))

    def _make_times(self, rng):
        # No sample falls on a whole second, where the queries' windows begin and
        # end, so servers need not agree on whether a window's edge is inside it.
        phase = rng.integers(0, 10, self.hosts) * 1000 + rng.integers(10, 990, self.hosts)
        jitter = rng.integers(-JITTER_MS, JITTER_MS + 1, (self.rounds, self.hosts))
        grid = self.start_s * 1000 + np.arange(self.rounds)[:, None] * SPACING_MS
        return grid + phase + jitter

    def _make_values(self, rng):
        count, rounds = self.hosts * len(PROGRAMS), self.rounds
        kinds = choose_behaviours(rng, count)
        typical = np.exp(rng.uniform(np.log(1e3), np.log(2e5), len(PROGRAMS)))
        pages = np.tile(typical, self.hosts) * rng.lognormal(0, 0.3, count)
        values = np.empty((rounds, count, len(METRICS)))
        for metric, low, high in ((RESIDENT, 1, 1), (PRIVATE, 0.4, 0.8), (VIRTUAL, 2, 10)):
            base = pages * rng.uniform(low, high, count)
            values[:, :, metric] = memory_bytes(rng, base, kinds, rounds)
        values[:, :, PROCESSES] = _processes(rng, count, rounds)
        values[:, :, CPU] = _cpu_seconds(rng, kinds, rounds)
        return values.reshape(rounds, self.series)

    @staticmethod
    def host_name(host):
        return f"host-{host:05d}.example"

    def labels(self, series):
        """The labels of one series, sorted by name, __name__ first."""
        instance, metric = divmod(series, len(METRICS))
        host, program = divmod(instance, len(PROGRAMS))
        return {
            "__name__": METRICS[metric],
            "host": self.host_name(host),
            "program": PROGRAMS[program],
            "user": USERS[program % len(USERS)],
            "version": f"{1 + program % 7}.{program}.{self._patch[instance]}",
        }

    def metric(self, metric):
        """One metric's values as [round, host, program]."""
        return self.values.reshape(self.rounds, self.hosts, len(PROGRAMS), -1)[..., metric]

    def latest_round(self, at_s):
        """For each host, the round of its last sample at or before at_s."""
        return (self.times_ms <= at_s * 1000).sum(axis=0) - 1
