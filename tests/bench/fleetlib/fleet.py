"""Sends a fleet's history by remote write, and then keeps it reporting every ten seconds."""

import http.client
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import snappy

from harness.remote_write import field
from .host import DAY, Host

INTERVAL = 10
KINDS_OF_HOST = 8
ONE_LEAK_IN = 100
LEAK_SECONDS = 8 * 3600
SAMPLES_A_PUSH = 120
CONNECTIONS = 4
PLACEHOLDER = "host-#####"
HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
SAMPLE = np.dtype([("head", "S3"), ("value", "<f8"), ("tag", "u1"), ("time", "u1", 6)])


def encode(host, seconds):
    samples = np.zeros(len(seconds), SAMPLE)
    samples["head"], samples["tag"] = b"\x12\x10\x09", 0x10
    milliseconds = (seconds * 1000).astype(np.uint64)
    for byte in range(6):
        samples["time"][:, byte] = (milliseconds >> np.uint64(7 * byte)) % 128 + 128 * (byte < 5)
    body = []
    for labels, value in host.series:
        samples["value"] = value(seconds) if callable(value) else value
        pairs = sorted((labels | {"host": PLACEHOLDER}).items())
        body.append(field(1, b"".join(field(1, field(1, name.encode()) + field(2, text.encode()))
                                      for name, text in pairs) + samples.tobytes()))
    return b"".join(body)


class Fleet:
    def __init__(self, hosts):
        self.names = [f"host-{number:05}" for number in range(hosts)]
        self.leaking = set(self.names[::ONE_LEAK_IN])
        self.kinds = [Host(seed) for seed in range(KINDS_OF_HOST)]
        self.kinds.append(Host(0, leak_start=time.time() - LEAK_SECONDS))
        self.series = hosts * len(self.kinds[0].series)
        self.sent_until = 0

    def send(self, port, seconds):
        bodies = [encode(kind, np.array(seconds, float)) for kind in self.kinds]

        def send_share(first):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
            for number in range(first, len(self.names), CONNECTIONS):
                name = self.names[number]
                body = bodies[-1 if name in self.leaking else number % KINDS_OF_HOST]
                connection.request(
                    "POST", "/api/v1/write",
                    snappy.compress(body.replace(PLACEHOLDER.encode(), name.encode())),
                    HEADERS | {"X-Tidemark-Source": name})
                reply = connection.getresponse()
                assert reply.status == 204, reply.read()
                reply.read()
            connection.close()

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send_share, range(CONNECTIONS)))
        self.sent_until = seconds[-1]

    def send_all(self, port, seconds):
        for first in range(0, len(seconds), SAMPLES_A_PUSH):
            self.send(port, seconds[first:first + SAMPLES_A_PUSH])

    def load(self, port, days, full_hours):
        """The last full_hours have every sample. Before that there is one in 30 minutes of the last
        day, and one in 6 hours of the others, or loading would take hours. Returns how many."""
        now = int(time.time()) // INTERVAL * INTERVAL
        start, full = now - int(days * DAY), now - int(full_hours * 3600)
        seconds = [*range(start, min(now - DAY, full), 6 * 3600),
                   *range(max(start, now - DAY), full, 1800), *range(full, now, INTERVAL)]
        self.send_all(port, seconds)
        return self.series * len(seconds)

    def catch_up(self, port):
        self.send_all(port, range(self.sent_until + INTERVAL, int(time.time()), INTERVAL))

    def report_until(self, port, is_done, most_seconds):
        """In a thread, which is returned."""
        def report():
            end = time.monotonic() + most_seconds
            while not is_done.wait(0.5) and time.monotonic() < end:
                self.catch_up(port)

        thread = threading.Thread(target=report)
        thread.start()
        return thread
