"""A generated host's samples, under the names that a real reporter gives them."""

from .shapes import MIB, busy_counter, chance, wobble

PAGE = 4096
SHARED_FILES = 2 * MIB
HOST_MARKER = "\0"


def _pages(size):
    return int(size) // PAGE * PAGE


def _process_samples(process, labels, cgroup):
    labels = f'{labels},pid="{process.pid}"'
    yield "process_anonymous_bytes", labels, _pages(process.anonymous)
    yield "process_virtual_bytes", labels, _pages(process.virtual)
    yield "process_cpu_seconds_total", labels, round(process.cpu_seconds, 2)
    yield "process_page_faults_total", labels, int(process.page_faults)
    yield "process_start_time_seconds", labels, int(process.started)
    if process.address_limit:
        yield "process_address_limit_bytes", labels, _pages(process.address_limit)
    if cgroup:
        yield "process_info", f'{labels},cgroup="{cgroup}"', 1


def _cgroup_samples(program):
    labels = f',cgroup="{program.cgroup}"'
    yield "cgroup_memory_working_set_bytes", labels, _pages(program.cost + 6 * SHARED_FILES)
    if program.cgroup_limit:
        yield "cgroup_memory_limit_bytes", labels, _pages(program.cgroup_limit)


def _program_samples(program):
    labels = f',user="{program.user}",program="{program.name}",version="{program.version}"'
    anonymous = program.anonymous
    yield "program_anonymous_bytes", labels, _pages(anonymous)
    yield "program_resident_bytes", labels, _pages(anonymous + program.processes * SHARED_FILES)
    yield "program_proportional_bytes", labels, _pages(program.cost + SHARED_FILES)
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
    for mapping, size in program.mappings.items():
        yield "mapping_private_bytes", f'{labels},mapping="{mapping}"', _pages(size)
    for process in program.followed:
        yield from _process_samples(process, labels, program.cgroup)
    if program.cgroup:
        yield from _cgroup_samples(program)


def _host_samples(host, programs, time, booted):
    seed = chance(host.name)
    kernel = 0.015 * host.memory + 40 * PAGE * sum(program.processes for program in programs)
    unattributed = host.memory * (0.03 + 0.002 * wobble(time, seed))
    used = kernel + unattributed + sum(program.cost for program in programs)
    yield "host_memory_total_bytes", "", host.memory
    yield "host_memory_available_bytes", "", _pages(max(host.memory - used, 0.005 * host.memory))
    yield "host_memory_kernel_bytes", "", _pages(kernel)
    yield "host_forks_total", "", int(busy_counter(time, booted, 2 + 6 * seed, seed))
    yield "host_page_faults_total", "", int(busy_counter(time, booted, 4000, 1 - seed))
    yield "host_oom_kills_total", "", host.oom_kills(time)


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
        samples = [("reporter_interval_seconds", "", interval)]
        samples += _host_samples(self.host, programs, time, self.booted)
        for program in programs:
            samples += _program_samples(program)
        for probe in self.host.probes:
            samples += probe(time)

        values = {f'tidemark_{name}{{host="{HOST_MARKER}"{labels}}}': value
                  for name, labels, value in samples}
        stamp = f" {int(time * 1000)}\n"
        lines = [f"{series} {value}{stamp}" for series, value in values.items()]
        lines += [f"# STALE {series}{stamp}" for series in self.live - values.keys()]
        self.live = values.keys()
        return "".join(lines)
