"""Bodies in Prometheus's remote write 1.0, independent of the collector's own encoder."""

import struct

import snappy

# Given as a value, this ends a series. It is bytes because Python may alter a NaN's bits.
STALE = struct.pack("<Q", 0x7FF0000000000002)


def varint(number):
    number &= (1 << 64) - 1
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(encoded) + bytes([number])


def field(number, payload):
    """A length-delimited protobuf field."""
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def _series(labels, samples):
    parts = [field(1, field(1, name.encode()) + field(2, value.encode()))
             for name, value in sorted(labels.items())]
    for time_ms, value in samples:
        bits = value if isinstance(value, bytes) else struct.pack("<d", value)
        parts.append(field(2, b"\x09" + bits + b"\x10" + varint(time_ms)))
    return field(1, b"".join(parts))


def encode_remote_write(series):
    """Takes [(labels with __name__, [(time_ms, value), ...]), ...]; returns the snappy body."""
    return snappy.compress(b"".join(_series(labels, samples) for labels, samples in series))
