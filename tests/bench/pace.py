"""The collector's CPU for a real reporter's pushes, replayed as a fleet at its true pace."""

import argparse
import gzip
import http.client
import re
import resource
import socket
import tempfile
import time
from pathlib import Path

from harness import World, now_ms, wait_for
from racelib import RaceError
from reporter_sink import Sink

INTERVAL_S = 10
HOST = "recorded-host"
REQUIRED_RATIO = 5
PUSH = ("POST /api/v1/import/prometheus HTTP/1.1\r\nHost: localhost\r\n"
        "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Encoding: gzip\r\n"
        "X-Tidemark-Source: {}\r\nContent-Length: {}\r\n\r\n")


def record(world, rounds, max_series):
    """Pushes about this machine. The first is left out, as it has figures still missing."""
    with Sink() as sink:
        reporter = world.reporter(sink, host=HOST, interval="1s", max_series=max_series)
        wait_for(lambda: len(sink.taken()) > rounds, "the recording", timeout=60 + rounds)
        reporter.stop()
        return [samples.text for samples in sink.taken()[1:rounds + 1]]


def sample_count(text):
    return sum(not line.startswith("#") for line in text.splitlines())


def requests_of(recording, hosts):
    """Each host's request for each round, in the order of sending, stamped from now on."""
    start_ms, requests = now_ms(), []
    for number, text in enumerate(recording):
        untimed = re.sub(r"(?m)^((?:[^#]|# STALE ).* )\d+$", "\\1\0", text)
        for host in range(hosts):
            name = f"host-{host:05}"
            time_ms = start_ms + (number * hosts + host) * INTERVAL_S * 1000 // hosts
            timed = untimed.replace(HOST, name).replace("\0", str(time_ms))
            body = gzip.compress(timed.encode(), 1)
            requests.append(PUSH.format(name, len(body)).encode() + body)
    return requests


def cpu_seconds(server):
    fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / 100


def expect_taken(connection):
    """Returns whether the connection stays open."""
    reply = http.client.HTTPResponse(connection)
    reply.begin()
    if (body := reply.read()) or reply.status != 204:
        raise RaceError(f"a push got {reply.status}: {body[:200]!r}")
    return not reply.will_close


def replay(server, requests, hosts, flush):
    """Returns the CPU-seconds after the first round, and how late the last push left."""
    connections, unanswered = {}, set()

    def settle(host):
        if host in unanswered and not expect_taken(connections[host]):
            connections.pop(host).close()
        unanswered.discard(host)

    def send(host, request):
        settle(host)
        if host not in connections:
            connections[host] = socket.create_connection(("127.0.0.1", server.port), timeout=60)
        connections[host].sendall(request)
        unanswered.add(host)

    # Every series is new in the first round, which a server may take its time over.
    for host in range(hosts):
        send(host, requests[host])
        settle(host)
    flush()
    warm_cpu, start = cpu_seconds(server), time.monotonic()
    for number, request in enumerate(requests[hosts:]):
        due = start + number * INTERVAL_S / hosts
        time.sleep(max(0, due - time.monotonic()))
        send(number % hosts, request)
    late_s = time.monotonic() - due
    for host in range(hosts):
        settle(host)
    flush()
    used = cpu_seconds(server) - warm_cpu
    for connection in connections.values():
        connection.close()
    return used, late_s


def race(world, name, recording, hosts):
    requests = requests_of(recording, hosts)
    if name == "vm":
        server = world.victoria_metrics("-search.disableCache", "-search.latencyOffset=1ms")
    else:
        server = world.collector(detect_interval=0, max_connections=hosts + 100)
    used, late_s = replay(server, requests, hosts,
                          lambda: name == "vm" and server.get("/internal/force_flush"))
    stored = "sum(count_over_time(tidemark_host_memory_total_bytes[1h]))"
    wait_for(lambda: server.value(stored) == hosts * len(recording), f"{name} to show every push")
    server.stop()
    pushes = hosts * (len(recording) - 1)
    print(f"{name:9} {used / pushes * 1e6:7.0f} µs of CPU a push, "
          f"{used / (pushes / hosts * INTERVAL_S):6.1%} of a core; ended {late_s:.1f} s late")
    return used


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="1,000 hosts and three rounds")
    parser.add_argument("--hosts", type=int, help="default: 5000")
    parser.add_argument("--rounds", type=int, help=f"{INTERVAL_S} s each, measured; default: 6")
    parser.add_argument("--max-series", type=int, default=500, help="of the recorded reporter")
    options = parser.parse_args()
    hosts = options.hosts or (1000 if options.quick else 5000)
    rounds = 1 + (options.rounds or (3 if options.quick else 6))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        try:
            recording = record(world, rounds, options.max_series)
            print(f"{hosts} hosts, {sample_count(recording[-1])} samples every {INTERVAL_S} s each")
            ratio = race(world, "vm", recording, hosts) / race(world, "tidemark", recording, hosts)
        finally:
            world.close()
    print(f"VictoriaMetrics takes {ratio:.1f} times the CPU; {REQUIRED_RATIO} is required")
    return int(ratio < REQUIRED_RATIO and not options.quick)


if __name__ == "__main__":
    raise SystemExit(main())
