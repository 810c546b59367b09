"""A generated host's samples, under the names that a reporter or another exporter gives them."""

from .shapes import MIB, busy_counter, chance, wobble

PAGE = 4096
SHARED_FILES = 2 * MIB
DESCRIPTOR_LIMIT = 4096
HOST_MARKER = "\0"
NODE_EXPORTER_NAMES = {
    "host_memory_total_bytes": "node_memory_MemTotal_bytes",
    "host_memory_available_bytes": "node_memory_MemAvailable_bytes",
    "host_memory_kernel_bytes": "node_memory_SUnreclaim_bytes",
    "host_memory_shmem_bytes": "node_memory_Shmem_bytes",
    "host_forks_total": "node_forks_total",
    "host_page_faults_total": "node_vmstat_pgfault",
    "host_oom_kills_total": "node_vmstat_oom_kill",
}


def _pages(size):
    return int(size) // PAGE * PAGE


def _labels(names):
    return "".join(f',{name}="{value}"' for name, value in names.items())


def _process_samples(process, labels, program):
    cgroup = program.cgroup
    pod = f',pod="{cgroup.names["pod"]}"' if cgroup and "pod" in cgroup.names else ""
    labels = f'{labels}{pod},pid="{process.pid}"'
    yield "process_anonymous_bytes", labels, _pages(process.anonymous)
    yield "process_virtual_bytes", labels, _pages(process.virtual)
    yield "process_cpu_seconds_total", labels, round(process.cpu_seconds, 2)
    yield "process_page_faults_total", labels, int(process.page_faults)
    yield "process_start_time_seconds", labels, int(process.started)
    if process.address_limit:
        yield "process_address_limit_bytes", labels, _pages(process.address_limit)
    if program.heap:
        yield "process_heap_bytes", labels, int(program.heap)
        yield "process_heap_limit_bytes", labels, int(program.heap_limit)
    if program.descriptors:
        yield "process_descriptors", labels, program.descriptors
        yield "process_descriptor_limit", labels, DESCRIPTOR_LIMIT
    if program.descriptors >= 64:
        yield "process_descriptors_by_type", f'{labels},type="file"', 12
        yield "process_descriptors_by_type", f'{labels},type="socket"', program.descriptors - 12
    if program.threads:
        yield "process_threads", labels, program.threads
    if cgroup:
        yield "process_info", f'{labels},cgroup="{cgroup.path}",runtime="{program.runtime}"', 1


def _cgroup_samples(cgroup, program):
    labels = f',cgroup="{cgroup.path}"{_labels(cgroup.names)}'
    held = program.cost + program.shared
    yield "cgroup_memory_working_set_bytes", labels, _pages(held + 6 * SHARED_FILES)
    yield "cgroup_memory_unreclaimable_bytes", labels, _pages(held + SHARED_FILES)
    yield "cgroup_memory_anonymous_bytes", labels, _pages(program.cost)
    if cgroup.limit:
        yield "cgroup_memory_limit_bytes", labels, _pages(cgroup.limit)
        yield "cgroup_memory_max_bytes", labels, _pages(cgroup.limit)
        yield "cgroup_oom_kills_total", labels, cgroup.oom_kills
        yield "cgroup_oom_events_total", labels, cgroup.oom_kills
    if cgroup.parent:
        yield from _cgroup_samples(cgroup.parent, program)


def _program_samples(program):
    names = program.cgroup.names if program.cgroup else {}
    labels = f',user="{program.user}",program="{program.name}",version="{program.version}"'
    labels += _labels({name: value for name, value in names.items() if name != "pod"})
    anonymous = program.anonymous
    yield "program_anonymous_bytes", labels, _pages(anonymous)
    mapped = program.shared + SHARED_FILES
    yield "program_resident_bytes", labels, _pages(anonymous + program.processes * mapped)
    yield "program_proportional_bytes", labels, _pages(program.cost + mapped)
    yield "program_proportional_anonymous_bytes", labels, _pages(program.cost)
    yield "program_private_bytes", labels, _pages(program.cost)
    yield "program_largest_anonymous_bytes", labels, _pages(anonymous / program.processes)
    yield "program_processes", labels, program.processes
    yield "program_cpu_seconds_total", labels, round(program.cpu_seconds, 2)
    yield "program_page_faults_total", labels, int(program.page_faults)
    if program.starts:
        yield "program_starts_total", labels, program.starts
        yield "program_exits_total", labels, program.exits
    if program.forked:
        yield "program_forked_processes", labels, program.forked
    for name, value in [("largest_shared_bytes", program.shared),
                        ("largest_heap_bytes", program.heap),
                        ("heap_limit_bytes", program.heap_limit),
                        ("most_descriptors", program.descriptors),
                        ("most_threads", program.threads)]:
        if value:
            yield f"program_{name}", labels, int(value)
    for mapping, size in program.mappings.items():
        yield "mapping_private_bytes", f'{labels},mapping="{mapping}"', _pages(size)
    for process in program.followed:
        yield from _process_samples(process, labels, program)
    if program.cgroup:
        yield from _cgroup_samples(program.cgroup, program)


def _host_samples(host, programs, time, booted):
    seed = chance(host.name)
    kernel = 0.015 * host.memory + 40 * PAGE * sum(program.processes for program in programs)
    unattributed = host.memory * (0.03 + 0.002 * wobble(time, seed))
    shared = host.tmpfs + sum(program.shared for program in programs)
    used = kernel + unattributed + shared + sum(program.cost for program in programs)
    yield "host_memory_total_bytes", "", host.memory
    yield "host_memory_available_bytes", "", _pages(max(host.memory - used, 0.005 * host.memory))
    yield "host_memory_kernel_bytes", "", _pages(kernel)
    yield "host_memory_shmem_bytes", "", _pages(shared)
    yield "host_forks_total", "", int(busy_counter(time, booted, 2 + 6 * seed, seed))
    yield "host_page_faults_total", "", int(busy_counter(time, booted, 4000, 1 - seed))
    yield "host_oom_kills_total", "", host.oom_kills(time)


def _reporter_values(host, programs, time, booted, interval):
    samples = [("reporter_interval_seconds", "", interval)]
    samples += _host_samples(host, programs, time, booted)
    for program in programs:
        samples += _program_samples(program)
    for probe in host.probes:
        samples += probe(time)
    return {f'tidemark_{name}{{host="{HOST_MARKER}"{labels}}}': value
            for name, labels, value in samples}


def _exporter_values(host, programs, time, booted):
    figures = {name: value for name, _, value in _host_samples(host, programs, time, booted)}
    node = f'{{instance="{HOST_MARKER}:9100",job="node"}}'
    values = {name + node: figures[own] for own, name in NODE_EXPORTER_NAMES.items()}
    for program in programs:
        group = f'instance="{HOST_MARKER}:9256",job="processes",groupname="{program.name}"'
        memory = f'namedprocess_namegroup_memory_bytes{{{group},memtype="resident"}}'
        values[memory] = _pages(program.anonymous)
        values[f"namedprocess_namegroup_num_procs{{{group}}}"] = program.processes
    return values


class Reporter:
    """Writes one host's reports in order of time, with HOST_MARKER in place of its name."""

    def __init__(self, host, booted):
        self.host = host
        self.booted = booted
        self.live = set()

    def report(self, time, interval):
        if time >= self.host.silent_from:
            return ""
        programs = [program for source in self.host.programs if (program := source(time))]
        if self.host.has_reporter:
            values = _reporter_values(self.host, programs, time, self.booted, interval)
        else:
            values = _exporter_values(self.host, programs, time, self.booted)
        stamp = f" {int(time * 1000)}\n"
        lines = [f"{series} {value}{stamp}" for series, value in values.items()]
        lines += [f"# STALE {series}{stamp}" for series in self.live - values.keys()]
        self.live = values.keys()
        return "".join(lines)
