"""Plays the lanes against a server: one request in flight per connection."""

import math
import select
import socket
import time

from . import RaceError

# Prometheus refuses samples an hour older than its newest, so no lane may run
# more than ten minutes of sample time ahead of the slowest.
MAX_LEAD_ROUNDS = 60
BUSY_STATUSES = (429, 503)
BUSY_PAUSE_S = 0.05
SOCKET_LIMIT_S = 20
LIMIT_S = 300


def _read_response(reader):
    """Returns (status, body, whether the server will close the connection)."""
    words = reader.readline().split()
    if len(words) < 2 or not words[1].isdigit():
        raise RaceError("the server hung up or did not answer in HTTP")
    headers = {}
    while line := reader.readline().strip().lower():
        name, _, value = line.partition(b":")
        headers[name] = value.strip()
    if headers.get(b"transfer-encoding") == b"chunked":
        body = b""
        while size := int(reader.readline(), 16):
            body += reader.read(size + 2)[:size]
        reader.readline()
    else:
        body = reader.read(int(headers.get(b"content-length", 0)))
    return int(words[1]), body, headers.get(b"connection") == b"close"


class _Lane:
    def __init__(self, requests, port):
        self.requests, self.done = requests, 0
        self.in_flight, self.not_before = False, 0.0
        self._address = ("127.0.0.1", port)
        self._socket = self._reader = None

    @property
    def request(self):
        return self.requests[self.done]

    def fileno(self):
        return self._socket.fileno()

    def post(self):
        if not self._socket:
            self._socket = socket.create_connection(self._address, SOCKET_LIMIT_S)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._reader = self._socket.makefile("rb")
        self._socket.sendall(self.request.wire)
        self.in_flight = True

    def receive(self):
        """True if the request was acknowledged, False if it must be sent again."""
        status, body, closing = _read_response(self._reader)
        self.in_flight = False
        if closing:
            self.close()
        if status in BUSY_STATUSES:
            self.not_before = time.monotonic() + BUSY_PAUSE_S
            return False
        if status // 100 != 2:
            raise RaceError(f"write refused with {status}: {body[:200]!r}")
        return True

    def close(self):
        if self._socket:
            self._reader.close()
            self._socket.close()
            self._socket = None


class Sender:
    """Keeps what was acknowledged, and what the sending cost."""

    def __init__(self, request_lanes, port, limit_s=LIMIT_S):
        self._lanes = [_Lane(requests, port) for requests in request_lanes]
        self._limit_s = limit_s
        self.acknowledged, self.retries = [], 0
        self.wall_s = self.cpu_s = 0.0

    def _unfinished(self):
        return [lane for lane in self._lanes if lane.done < len(lane.requests)]

    def _post(self, now):
        lanes = self._unfinished()
        horizon = min(lane.request.round for lane in lanes) + MAX_LEAD_ROUNDS
        for lane in lanes:
            if not lane.in_flight and lane.not_before <= now and lane.request.round <= horizon:
                lane.post()

    def _collect(self, waiting):
        for lane in select.select(waiting, [], [], BUSY_PAUSE_S)[0]:
            if lane.receive():
                self.acknowledged.append(lane.request)
                lane.done += 1
            else:
                self.retries += 1

    def send(self, cut_after=math.inf, cut=None):
        """After cut_after acknowledgements it calls cut(), requests in flight, and ends."""
        began, began_cpu = time.monotonic(), time.process_time()
        try:
            while self._unfinished():
                now = time.monotonic()
                if now - began > self._limit_s:
                    raise RaceError(f"still sending after {self._limit_s} s")
                self._post(now)
                if len(self.acknowledged) >= cut_after:
                    cut()
                    break
                self._collect([lane for lane in self._lanes if lane.in_flight])
            return self
        except OSError as error:
            raise RaceError(f"sending failed: {error}") from error
        finally:
            self.wall_s = time.monotonic() - began
            self.cpu_s = time.process_time() - began_cpu
            for lane in self._lanes:
                lane.close()
