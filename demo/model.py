"""What a generated host is made of."""

from dataclasses import dataclass, field
from typing import Callable, Optional

from .shapes import DAY, MIB, busy_counter, chance, daily, sawtooth, token, wobble


@dataclass
class Process:
    """One of the few that a reporter follows singly."""

    pid: int
    started: float
    anonymous: float
    virtual: float
    cpu_seconds: float
    page_faults: float
    address_limit: Optional[float] = None


@dataclass
class Cgroup:
    """A systemd unit, a container or a pod. `names` has its labels, such as {"unit": ...}."""

    path: str
    names: dict = field(default_factory=dict)
    limit: Optional[float] = None
    oom_kills: int = 0
    parent: Optional["Cgroup"] = None


def unit(name, limit=None):
    return Cgroup(f"/system.slice/{name}.service", {"unit": f"{name}.service"}, limit)


def container(name, limit=None):
    return Cgroup(f"/system.slice/docker-{token(name)}.scope", {"container": name}, limit)


@dataclass
class Program:
    """All the processes of one user, program and version, at one moment."""

    name: str
    user: str
    version: str
    anonymous: float
    cpu_seconds: float
    page_faults: float
    processes: int = 1
    starts: int = 0
    exits: int = 0
    forked: int = 0
    unshared: Optional[float] = None  # Less than anonymous, while forks share pages.
    followed: list = field(default_factory=list)
    mappings: dict = field(default_factory=dict)
    cgroup: Optional[Cgroup] = None
    runtime: str = "native"
    shared: float = 0
    # These four are of one process.
    heap: float = 0
    heap_limit: float = 0
    descriptors: int = 0
    threads: int = 0

    @property
    def cost(self):
        """What the host has to find for it."""
        return self.anonymous if self.unshared is None else self.unshared


@dataclass
class Host:
    """Each of `programs` gives a Program or None for a time; each of `probes`, series."""

    name: str
    memory: int
    programs: list
    probes: list = field(default_factory=list)
    tmpfs: float = 24 * MIB
    oom_kills: Callable = lambda time: 0
    silent_from: float = float("inf")
    has_reporter: bool = True  # Else it has only the node exporter and process-exporter.
    copies: list = field(default_factory=list)  # Further hosts that report just the same.


@dataclass
class Service:
    """A healthy program: its memory follows the day, and may be collected as garbage."""

    host: str
    started: float
    name: str
    user: str
    version: str
    size: float
    processes: int = 1
    swing: float = 0.01
    garbage: float = 0
    cores: float = 0.002
    cgroup: Optional[Cgroup] = None
    runtime: str = "native"
    shared: float = 0
    heap_limit: float = 0
    threads: int = 0
    ended: float = float("inf")

    def __post_init__(self):
        self.seed = chance(self.host, self.name)
        self.size *= 0.94 + 0.12 * self.seed

    def __call__(self, time):
        if not self.started <= time < self.ended:
            return None
        load = self.swing * daily(time) + 0.12 * self.swing * wobble(time, self.seed)
        anonymous = self.size * (1 + load + self.garbage * sawtooth(time, DAY / 13, self.seed))
        work = busy_counter(time, self.started, self.cores, self.seed)
        program = Program(self.name, self.user, self.version, anonymous, work, 900 * work,
                          self.processes, cgroup=self.cgroup, runtime=self.runtime,
                          shared=self.shared, threads=self.threads, heap_limit=self.heap_limit,
                          heap=0.4 * self.heap_limit * (1 + 2 * load))
        if self.size > 100 * MIB:
            each = anonymous / self.processes
            pid = int(600 + 30000 * chance(self.host, self.name, self.started))
            program.descriptors = int((40 + 100 * self.seed) * (1 + 2 * load))
            program.mappings = {"[heap]": 0.7 * each, "[anon]": 0.3 * each, "[stack]": 135168}
            program.followed = [Process(pid, self.started, each, 2.5 * each,
                                        work / self.processes, 900 * work / self.processes)]
        return program
