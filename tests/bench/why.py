"""`tidemark why` on real servers, each with a leak and as a healthy twin.

Open MPI runs in a network namespace, since mpirun listens on every address; that takes root.
Exits 1 if a leak's first suspect is not the planted one, or a twin has a confirmed suspect.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import World, free_port, run, wait_for

SERVERS = Path(__file__).parent / "why_servers"
JETTY = ":".join(f"/usr/share/java/{name}.jar" for name in (
    "jetty9-server", "jetty9-util", "jetty9-http", "jetty9-io", "servlet-api"))
REQUESTS_PER_SECOND = 100


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def http_client(port):
    wait_for(lambda: listening(port), "the server")
    connection = http.client.HTTPConnection("127.0.0.1", port)

    def ask(_):
        connection.request("GET", "/")
        connection.getresponse().read()
    return ask


def open_mpi(world, leak):
    program = world.folder / "mpi_windows"
    subprocess.run(["mpicc", "-O2", "-g", "-o", program, SERVERS / "mpi_windows.c"], check=True)
    launcher = world.spawn(
        "unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", "mpirun",
        "--allow-run-as-root", "--bind-to", "none", "--mca", "plm", "isolated", "--mca", "btl",
        "self,vader", "--mca", "oob_tcp_if_include", "lo", "-np", "1", program, *leak)
    return int(wait_for(lambda: re.search(r"pid (\d+)", launcher.log()))[1]), lambda _: None


def redis(world, leak):
    port = free_port()
    server = world.spawn("redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "")
    wait_for(lambda: listening(port), "Redis")
    connection = socket.create_connection(("127.0.0.1", port)).makefile("rwb")

    def ask(number):
        for key in range(number * 10, number * 10 + 10):
            connection.write(b"SET key:%d %s\r\n" % (key if leak else key % 100, b"x" * 300))
            connection.write(b"GET key:0\r\n")
        connection.flush()
        for _ in range(30):
            connection.readline()
    return server.pid, ask


def flask(world, leak):
    port = free_port()
    return world.spawn("/usr/bin/python3", SERVERS / "shop.py", port, *leak).pid, http_client(port)


def jetty(world, leak):
    port = free_port()
    subprocess.run(["javac", "-cp", JETTY, "-d", world.folder, SERVERS / "Shop.java"], check=True)
    server = world.spawn("java", "-Xmx128m", "-cp", f"{JETTY}:{world.folder}", "Shop", port, *leak)
    return server.pid, http_client(port)


# How each is started, the flags of `why`, and what its first suspect must name.
CASES = {
    "open-mpi": (open_mpi, [], "MPI_Info_"),
    "redis": (redis, [], "setCommand"),
    "flask": (flask, [], "AuditRecord"),
    "jetty": (jetty, [], "Basket"),
    "jetty-exact": (jetty, ["--exact"], "Basket"),
}


def examine(start, flags, leak, options):
    done = threading.Event()
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(World(Path(folder))) as world:
        pid, ask = start(world, ["leak"] if leak else [])

        def load():
            for number in range(REQUESTS_PER_SECOND * 600):
                if done.wait(1 / REQUESTS_PER_SECOND):
                    break
                ask(number)

        loader = threading.Thread(target=load)
        loader.start()
        try:
            time.sleep(options.warm_up)
            result = run("tidemark", "why", pid, "--for", f"{options.seconds}s", "--json", *flags,
                         timeout=options.seconds + 300)
        finally:
            done.set()
            loader.join()
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def describe(suspect):
    frames = [frame.get("function", "?") for frame in suspect.get("stack", [])[:6]]
    names = [suspect["type"]] if "type" in suspect else []
    return f"{suspect['share']:.0%} {suspect['confidence']} " + " < ".join(names + frames)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--quick", action="store_true", help="watch for 10 s, not 30")
    options = parser.parse_args()
    options.seconds, options.warm_up = (10, 5) if options.quick else (30, 20)

    wrong = 0
    for name in options.cases or CASES:
        start, flags, planted = CASES[name]
        if start is open_mpi and os.geteuid() != 0:
            print(f"{name}: skipped, since it takes root")
            continue
        for leak in (True, False):
            answer = examine(start, flags, leak, options)
            wrong += (planted not in json.dumps(answer["suspects"][:1]) if leak
                      else answer["verdict"] == "found")
            print(f"{name}, {'leaking' if leak else 'healthy'}: {answer['verdict']}, "
                  f"{answer['bytes_per_second'] / 1024:.0f} KiB/s")
            for line in [*map(describe, answer["suspects"]), *answer["notes"]]:
                print("   ", line, flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
