"""What a generated host is made of."""

from dataclasses import dataclass, field
from typing import Callable, Optional

from .shapes import DAY, MIB, busy_counter, chance, daily, sawtooth, wobble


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
    cgroup: str = ""
    cgroup_limit: Optional[float] = None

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
    oom_kills: Callable = lambda time: 0
    silent_from: float = float("inf")
    copies: list = field(default_factory=list)  # Further hosts that report just the same.


@dataclass
class Service:
    """A healthy program: its memory follows the day, and may be collected as garbage."""

    host: str
    booted: float
    name: str
    user: str
    version: str
    size: float
    processes: int = 1
    swing: float = 0.01
    garbage: float = 0
    cores: float = 0.002
    limit: Optional[float] = None

    def __post_init__(self):
        self.seed = chance(self.host, self.name)
        self.size *= 0.94 + 0.12 * self.seed

    def __call__(self, time):
        load = self.swing * daily(time) + 0.12 * self.swing * wobble(time, self.seed)
        anonymous = self.size * (1 + load + self.garbage * sawtooth(time, DAY / 13, self.seed))
        work = busy_counter(time, self.booted, self.cores, self.seed)
        program = Program(self.name, self.user, self.version, anonymous, work, 900 * work,
                          self.processes)
        if self.size > 100 * MIB:
            each = anonymous / self.processes
            program.cgroup, program.cgroup_limit = f"/system.slice/{self.name}.service", self.limit
            program.mappings = {"[heap]": 0.7 * each, "[anon]": 0.3 * each, "[stack]": 135168}
            program.followed = [Process(int(600 + 3000 * self.seed), self.booted, each, 2.5 * each,
                                        work / self.processes, 900 * work / self.processes)]
        return program
