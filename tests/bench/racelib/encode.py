"""Turns a workload into ready-made HTTP requests, one lane per connection.

A series belongs to one lane, so its samples arrive in time order.
"""

import gzip
from typing import NamedTuple

import numpy as np
import snappy

from .workload import CPU, METRICS, SERIES_PER_HOST

CONNECTIONS = 8
SAMPLES_PER_REQUEST = 2000

REMOTE_WRITE_HEAD = (
    b"POST /api/v1/write HTTP/1.1\r\n"
    b"Content-Type: application/x-protobuf\r\n"
    b"Content-Encoding: snappy\r\n"
    b"X-Prometheus-Remote-Write-Version: 0.1.0\r\n"
)
TEXT_HEAD = (
    b"POST /api/v1/import/prometheus HTTP/1.1\r\n"
    b"Content-Type: text/plain\r\n"
    b"Content-Encoding: gzip\r\n"
)

# A protobuf Sample is a tag, a double, a tag and a varint. Milliseconds need six
# varint bytes from 1971 to 2109, so it has one size and numpy can fill it in.
TIME_BYTES = 6
SAMPLE_BYTES = 1 + 8 + 1 + TIME_BYTES


class Request(NamedTuple):
    """Holds `count` samples: `series` cycled through from position `skip`."""

    wire: bytes
    round: int
    series: range
    skip: int
    count: int

    def series_numbers(self):
        return self.series.start + (self.skip + np.arange(self.count)) % len(self.series)


def _http(head, body):
    return b"%sHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


def _field(number, payload):
    """A length-delimited protobuf field."""
    head, length = bytearray([number << 3 | 2]), len(payload)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    head.append(length)
    return bytes(head) + payload


def _label_fields(labels):
    pairs = (_field(1, k.encode()) + _field(2, v.encode()) for k, v in labels.items())
    return b"".join(_field(1, pair) for pair in pairs)


def _blank_time_series(labels):
    return _field(1, _label_fields(labels) + _field(2, bytes(SAMPLE_BYTES)))


def _sample_messages(values, times_ms):
    out = np.empty((len(values), SAMPLE_BYTES), np.uint8)
    out[:, 0] = 0x09
    out[:, 1:9] = values.astype("<f8").view(np.uint8).reshape(-1, 8)
    out[:, 9] = 0x10
    out[:, 10:] = times_ms[:, None] >> 7 * np.arange(TIME_BYTES) & 0x7F
    out[:, 10:-1] |= 0x80
    return out


def history_request(labels, values, times_ms):
    """Remote write with many samples a series, as a backfill: values is [round, series]."""
    rounds, count = values.shape
    fields = np.empty((count, rounds, 2 + SAMPLE_BYTES), np.uint8)
    fields[:, :, :2] = 2 << 3 | 2, SAMPLE_BYTES
    fields[:, :, 2:] = _sample_messages(values.T.ravel(), np.tile(times_ms, count)).reshape(
        count, rounds, SAMPLE_BYTES)
    body = b"".join(_field(1, _label_fields(one) + samples.tobytes())
                    for one, samples in zip(labels, fields))
    return _http(REMOTE_WRITE_HEAD, snappy.compress(body))


def text_request(body):
    return _http(TEXT_HEAD, gzip.compress(body, 1, mtime=0))


def in_order(wires):
    """One lane that sends these requests in turn."""
    return [[Request(wire, 0, range(0), 0, 0) for wire in wires]]


def _remote_write_lane(work, series):
    blanks = [_blank_time_series(work.labels(s)) for s in series]
    blanks *= SAMPLES_PER_REQUEST // len(series) + 2  # any request is now one slice
    template = np.frombuffer(b"".join(blanks), np.uint8)
    offsets = np.cumsum([0] + [len(blank) for blank in blanks])
    total = len(series) * work.rounds
    for first in range(0, total, SAMPLES_PER_REQUEST):
        count = min(SAMPLES_PER_REQUEST, total - first)
        first_round, skip = divmod(first, len(series))
        rounds, numbers = np.divmod(first + np.arange(count), len(series))
        numbers += series.start
        body = template[offsets[skip]:offsets[skip + count]].copy()
        ends = offsets[skip + 1:skip + count + 1] - offsets[skip]
        body[ends[:, None] + np.arange(-SAMPLE_BYTES, 0)] = _sample_messages(
            work.values[rounds, numbers], work.times_ms[rounds, numbers // SERIES_PER_HOST]
        )
        wire = _http(REMOTE_WRITE_HEAD, snappy.compress(body.tobytes()))
        yield Request(wire, first_round, series, skip, count)


def remote_write(work):
    """Remote write 1.0 with one sample per TimeSeries, as Prometheus sends it."""
    edges = [work.series * lane // CONNECTIONS for lane in range(CONNECTIONS + 1)]
    return [list(_remote_write_lane(work, range(a, b))) for a, b in zip(edges, edges[1:])]


def _text_line(labels):
    name = labels.pop("__name__")
    pairs = ",".join(f'{key}="{value}"' for key, value in labels.items())
    number = "%.2f" if name == METRICS[CPU] else "%d"
    return f"{name}{{{pairs}}} {number} @\n".encode()


def text(work):
    """Gzipped Prometheus text, one host's round per request."""
    spans = [range(s, s + SERIES_PER_HOST) for s in range(0, work.series, SERIES_PER_HOST)]
    templates = [b"".join(_text_line(work.labels(s)) for s in span) for span in spans]
    lanes = [[] for _ in range(CONNECTIONS)]
    for number in range(work.rounds):
        values, times = work.values[number].tolist(), work.times_ms[number].tolist()
        for host, span in enumerate(spans):
            body = templates[host] % tuple(values[span.start:span.stop])
            wire = text_request(body.replace(b"@", b"%d" % times[host]))
            request = Request(wire, number, span, 0, len(span))
            lanes[host % CONNECTIONS].append(request)
    return [lane for lane in lanes if lane]
