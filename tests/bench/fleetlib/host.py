"""The 300 series of one made-up host, as functions of the time."""

import numpy as np

MIB, GIB = 1 << 20, 1 << 30
DAY = 86400
LEAK_BYTES_A_SECOND = 60_000
LEAKER = "service-00"
PROGRAMS, FOLLOWED, CGROUPS, MAPPINGS = 15, 4, 6, 4


class Host:
    """Hosts of one seed are alike but for their names. One that leaks began to at leak_start."""

    def __init__(self, seed, leak_start=None):
        self.dice = np.random.default_rng(seed)
        self.leak_start = leak_start
        self.series = []
        self.add_host()
        for number in range(PROGRAMS):
            self.add_program(number)

    def add(self, name, labels, value):
        self.series.append(({"__name__": f"tidemark_{name}", **labels}, value))

    def size(self, usual):
        """Most memory stands still. Some follows the day, and some is collected now and then."""
        kind, phase = self.dice.choice(3, p=[0.6, 0.25, 0.15]), self.dice.uniform(0, DAY)
        shape = [lambda t: 0 * t,
                 lambda t: 0.1 * np.sin((t + phase) * 2 * np.pi / DAY) + 0.002 * np.sin(t * t),
                 lambda t: 0.2 * ((t + phase) % 310) / 310][kind]
        return lambda t: usual * (1 + shape(t)) // 4096 * 4096

    def leaked(self, t):
        start = np.inf if self.leak_start is None else self.leak_start
        return np.maximum(t - start, 0) * LEAK_BYTES_A_SECOND // 4096 * 4096

    def add_host(self):
        available = self.size(8 * GIB)
        self.add("host_memory_total_bytes", {}, 16 * GIB)
        self.add("host_memory_available_bytes", {}, lambda t: available(t) - self.leaked(t))
        for part in "free buffers cached anonymous shmem slab slab_unreclaimable kernel".split():
            self.add(f"host_memory_{part}_bytes", {}, self.size(300 * MIB))
        for counter in "forks", "page_faults", "context_switches":
            self.add(f"host_{counter}_total", {}, lambda t: t * 40 // 1)
        self.add("host_oom_kills_total", {}, 0)
        self.add("reporter_interval_seconds", {}, 10)
        self.add("reporter_start_time_seconds", {}, 1.7e9)
        self.add("updates_total", {"daemon": "queue", "type": "job"}, lambda t: t * 25 // 1)

    def add_program(self, number):
        name = f"service-{number:02}"
        own = self.size(int(self.dice.integers(20, 400)) * MIB)
        size = (lambda t: own(t) + self.leaked(t)) if name == LEAKER else own
        unit = {"unit": f"{name}.service"} if number < CGROUPS else {}
        labels = {"program": name, "user": "app", "version": "1.0", **unit}
        for measure in "anonymous resident proportional private largest_anonymous".split():
            self.add(f"program_{measure}_bytes", labels, size)
        steady = {"virtual_bytes": 2 * GIB, "processes": 1, "forked_processes": 0,
                  "starts_total": 1, "most_descriptors": 40, "most_threads": 8}
        for figure, value in steady.items():
            self.add(f"program_{figure}", labels, value)
        self.add("program_cpu_seconds_total", labels, lambda t: t // 50)
        cgroup = {"cgroup": f"/system.slice/{name}.service", **unit}
        if number < CGROUPS:
            for measure in "usage", "working_set", "unreclaimable", "anonymous":
                self.add(f"cgroup_memory_{measure}_bytes", cgroup, size)
            for limit in "max", "limit":
                self.add(f"cgroup_memory_{limit}_bytes", cgroup, 4 * GIB)
            self.add("cgroup_oom_kills_total", cgroup, 0)
        if number < FOLLOWED:
            self.add_process(labels, cgroup, size)

    def add_process(self, labels, cgroup, size):
        process = {"pid": str(self.dice.integers(300, 30000)), **labels}
        for measure in "anonymous", "resident":
            self.add(f"process_{measure}_bytes", process, size)
        steady = {"virtual_bytes": 2 * GIB, "descriptors": 40, "descriptor_limit": 1024,
                  "threads": 8, "start_time_seconds": 1.7e9}
        for figure, value in steady.items():
            self.add(f"process_{figure}", process, value)
        for counter in "cpu_seconds", "page_faults":
            self.add(f"process_{counter}_total", process, lambda t: t // 50)
        self.add("process_info", {**process, **cgroup, "runtime": "native"}, 1)
        for mapping in range(MAPPINGS):
            self.add("mapping_private_bytes", {"mapping": f"lib{mapping}.so", **labels}, MIB)
        self.add("mapping_private_bytes", {"mapping": "[heap]", **labels}, size)
