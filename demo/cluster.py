"""A small Kubernetes cluster. Two of its workloads run an `app.jar`, and three have a fault.

Each function returns sources for the Host.programs of one node.
"""

from .model import Cgroup, Process, Program, Service
from .shapes import GIB, HOUR, MIB, MINUTE, chance, token, wobble

CHECKOUT_DEPLOY_AGE = 14 * HOUR
CATALOG_DEPLOY_AGE = 6 * HOUR
THUMBNAILER_RUN = 5 * HOUR


def _pod(node, namespace, workload, version, limit, run=0):
    """A container's cgroup, inside its pod's. A restart makes a new one, and the pod's stays."""
    pod = f"{workload}-{token(workload, version)}-{token(node, workload, version)[:5]}"
    names = {"namespace": namespace, "workload": workload, "pod": pod}
    parent = Cgroup(f"/kubepods.slice/kubepods-pod{token(pod)}.slice", names, limit, run)
    return Cgroup(f"{parent.path}/cri-containerd-{token(pod, run)}.scope",
                  {**names, "container": "app"}, limit, parent=parent)


def _jvm(node, workload, version, started, ended=float("inf")):
    """Its heap is touched at the start, so the kernel's figures never move."""
    return Service(node, started, "app.jar", "1000", version, 1.25 * GIB, cores=0.5, ended=ended,
                   cgroup=_pod(node, "shop", workload, version, 2 * GIB), runtime="jvm",
                   heap_limit=GIB, threads=64)


def catalog(now, node, booted, turn):
    """Healthy, and rolled out to one node after another."""
    deployed = now - CATALOG_DEPLOY_AGE + 4 * MINUTE * turn
    return [_jvm(node, "catalog", "3.7", booted, deployed + MINUTE),
            _jvm(node, "catalog", "3.8", deployed)]


def checkout(now, node, booted):
    """Since its last deploy, the heap that survives collection grows by 26 MiB an hour."""
    deployed = now - CHECKOUT_DEPLOY_AGE
    new = _jvm(node, "checkout", "1.19", deployed)

    def leaking(time):
        program = new(time)
        if program:
            leaked = 26 * MIB * (time - deployed) / HOUR
            program.heap = min(program.heap + leaked, program.heap_limit)
        return program

    return [_jvm(node, "checkout", "1.18", booted, deployed), leaking]


def thumbnailer_run(now, time):
    """How many times it has been killed, and its age. At `now` it is three hours old."""
    run, age = divmod(time - (now - 3 * HOUR - 4 * THUMBNAILER_RUN), THUMBNAILER_RUN)
    return int(run), age


def thumbnailer(now, node):
    """It leaks until the OOM killer ends it at its limit, and is started again."""
    limit, seed = 768 * MIB, chance(node)

    def program(time):
        run, age = thumbnailer_run(now, time)
        if run < 0:
            return None
        size = 140 * MIB + (limit - 156 * MIB) * age / THUMBNAILER_RUN + MIB * wobble(time, seed)
        work = 0.2 * (run * THUMBNAILER_RUN + age)
        process = Process(52000 + 731 * run, time - age, size, size + GIB, 0.2 * age, 30 * age)
        return Program("thumbnailer.py", "1000", "0.9", size, work, 150 * work,
                       starts=run, exits=run, followed=[process], runtime="python",
                       mappings={"[heap]": size - 60 * MIB, "[anon]": 60 * MIB}, descriptors=14,
                       cgroup=_pod(node, "media", "thumbnailer", "0.9", limit, run))

    return [program]


def gateway(now, node, booted, leaks):
    """On one node it has stopped closing sockets to a backend that went away."""
    service = Service(node, booted, "gateway", "65532", "2.2", 180 * MIB, swing=0.08, cores=0.3,
                      cgroup=_pod(node, "edge", "gateway", "2.2", 512 * MIB), runtime="go",
                      threads=12)

    def program(time):
        healthy = service(time)
        if leaks:
            healthy.descriptors += int(max(time - (now - 8 * HOUR), 0) / 16)
        return healthy

    return [program]
