"""Five incidents that really happened, and one night's spike, as what a reporter would see.

Each function takes `now`, when the demo starts, and returns a source for Host.programs or
Host.probes. Nothing here says that anything is wrong: the collector has to work that out.
"""

from .model import Cgroup, Process, Program, unit
from .shapes import DAY, GIB, HOUR, KIB, MIB, MINUTE, busy_counter, chance, ramp, wobble

SHADOW_UPGRADE_AGE = 19 * HOUR
MONO_UPGRADE_AGE = 11.5 * HOUR
STORM_AGE = 50 * MINUTE

SHADOW_MAPPINGS_KIB = {
    "23.9.6": {"[heap]": 612, "[anon]": 448, "[stack]": 84, "condor_shadow": 12,
               "libstdc++.so.6": 12, "libc.so.6": 16},
    "25.14.1": {"[heap]": 612, "[anon]": 956, "[stack]": 84, "condor_shadow": 276,
                "libstdc++.so.6": 12, "libc.so.6": 16, "libgsoapssl++.so.0": 8},
}


def erlang_node(now, host, booted, hoards):
    """`rex` handles one huge call and goes idle on its garbage. In the twin it keeps working.

    Returns the node's program and its probe.
    """
    node, pid, call = f',node="ejabberd@{host}"', 1412, now - 15 * HOUR

    def processes(time):
        worked_until = min(time, call + 5 * MINUTE) if hoards else time
        garbage = 900e6 * ramp(time, call, 5 * MINUTE) if hoards else 310e6
        return {"rex": (garbage + 40e3, 800 * (worked_until - booted)),
                "ejabberd_sm": (21e6 + 2e6 * wobble(time, 0.3), 52000 * (time - booted)),
                "mnesia_tm": (6e6, 9000 * (time - booted))}

    def total(time):
        return 170e6 + sum(memory for memory, _ in processes(time).values())

    def program(time):
        size, work = total(time), busy_counter(time, booted, 0.2, 0.3)
        return Program("ejabberd", "ejabberd", "23.01", size, work, 500 * work,
                       followed=[Process(pid, booted, size, size + 3 * GIB, work, 500 * work)],
                       mappings={"[anon]": size - 3 * MIB, "[heap]": 3 * MIB},
                       cgroup=unit("ejabberd", 2 * GIB), runtime="erlang")

    def probe(time):
        yield "erlang_info", f'{node},pid="{pid}"', 1
        yield "erlang_memory_bytes", f'{node},kind="total"', int(total(time))
        for name, (memory, reductions) in processes(time).items():
            labels = f'{node},process="{name}"'
            yield "erlang_process_memory_bytes", labels, int(memory)
            yield "erlang_process_reductions_total", labels, int(reductions)
            yield "erlang_process_messages", labels, 0

    return program, probe


def condor_shadows(now, host, booted, upgrades):
    """One small process a job. The new version's needless libraries add 780 KiB to each."""
    upgraded, seed = now - SHADOW_UPGRADE_AGE if upgrades else float("inf"), chance(host)

    def program(time):
        version, since = ("25.14.1", upgraded) if time >= upgraded else ("23.9.6", booted)
        mappings = {name: size * KIB for name, size in SHADOW_MAPPINGS_KIB[version].items()}
        count = int(10000 + 150 * wobble(time, seed))
        exits = int(8 * (time - since))
        return Program("condor_shadow", "condor", version, count * sum(mappings.values()),
                       1.5 * (time - since), 9000 * (time - since), count,
                       starts=count + exits, exits=exits, mappings=mappings)

    return program


def mono_bots(now, name, user, every, turn):
    """Cron starts a bot `every` so often, on each of four hosts in `turn`.

    Since the runtime's upgrade, each runs out of address space and spins for ever.
    """
    upgraded, limit, size = now - MONO_UPGRADE_AGE, 900 * MIB, 212 * MIB

    def program(time):
        first = upgraded + turn * every
        if time < first:
            return None
        started = [first + 4 * every * i for i in range(int((time - first) / (4 * every)) + 1)]
        copies = [Process(20000 + int(start - upgraded) // 7 + len(name), start, size,
                          limit - 3 * MIB, 0.99 * (time - start), 54000, limit)
                  for start in started[:60]]
        return Program(name, user, "6.8.0", size * len(copies),
                       sum(copy.cpu_seconds for copy in copies), 54000 * len(copies), len(copies),
                       starts=len(copies), followed=copies, runtime="dotnet")

    return program


def condor_collector(now, booted):
    """Slots flood it with updates, and the pages of its forked query workers stop being shared.

    Returns the program and its probe.
    """
    storm, size, family = now - STORM_AGE, 5 * GIB, 5
    rates = {"Slot": 13, "Submittor": 10, "Schedd": 2.3, "Master": 0.8}

    def program(time):
        copied = 0.03 + 0.9 * ramp(time, storm, 2 * HOUR)
        work = busy_counter(time, booted, 0.3, 0.6) + 0.6 * max(time - storm, 0)
        followed = [Process(2210 + i, booted + i, size, 6 * GIB, work / family, 4000 * work)
                    for i in range(family)]
        return Program("condor_collector", "condor", "23.9.6", family * size, work, 20000 * work,
                       family, forked=family - 1, unshared=size * (1 + (family - 1) * copied),
                       followed=followed)

    def probe(time):
        for kind, rate in rates.items():
            flood = 122 * max(time - storm, 0) if kind == "Slot" else 0
            count = busy_counter(time, booted, rate, chance(kind)) + flood
            yield "updates_total", f',daemon="condor_collector",type="{kind}"', int(count)

    return program, probe


def mpi_job(now, host, leaks):
    """Creating and freeing MPI windows leaks 59 kB a second. The job is rerun once a day."""
    seed, limit = chance(host), 4 * GIB
    first_start = now - 20 * HOUR - seed * HOUR

    def program(time):
        if time < first_start:
            return None
        run, age = divmod(time - first_start, DAY)
        leaked = 59e3 * max(age - 11 * HOUR, 0) if leaks else 0
        heap = 180 * MIB + leaked + 6 * MIB * wobble(time, seed)
        mappings = {"[heap]": heap, "[anon]": 620 * MIB * ramp(age, -60, 10 * MINUTE),
                    "libmpi.so.40": 92 * KIB, "[stack]": 132 * KIB}
        size, total_age = sum(mappings.values()), time - first_start
        process = Process(31000 + int(900 * seed + run), time - age, size, size + GIB,
                          0.97 * age, 40 * age)
        return Program("ocean_model", "marine", "4.1.4", size,
                       0.97 * total_age, 40 * total_age, followed=[process], mappings=mappings,
                       cgroup=Cgroup("/system.slice/slurmstepd.scope", limit=limit))

    return program


def night_export(peak_time):
    """A report that takes all the memory there is within minutes, until the kernel kills it."""
    start = peak_time - 10 * MINUTE

    def program(time):
        if not start <= time < peak_time + 4 * MINUTE:
            return None
        size = 40 * MIB + 19 * GIB * ramp(time, start, 10 * MINUTE)
        age, faults = time - start, size / 4096
        return Program("export_orders.py", "reports", "3.11", size, age, faults, runtime="python",
                       followed=[Process(27544, start, size, size + GIB, age, faults)],
                       mappings={"[anon]": size - 30 * MIB, "[heap]": 30 * MIB})

    return program
