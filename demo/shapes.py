"""The shapes that memory and counters take. Each is a pure function of the time, in seconds."""

import math
import zlib

KIB, MIB, GIB = 1024, 1024**2, 1024**3
MINUTE, HOUR, DAY = 60, 3600, 86400


def chance(*names):
    """A number from 0 to 1 that is always the same for the same names."""
    return zlib.crc32(repr(names).encode()) * 2654435761 % 2**32 / 2**32


def token(*names):
    """Eight letters and digits that are always the same for the same names, as in a pod's name."""
    return f"{int(chance(*names) * 2**32):08x}"


def wobble(time, seed):
    """Smooth noise, from -1 to 1."""
    phase = seed * 1000
    return (math.sin(time / 1310 + phase) + math.sin(time / 470 + 3 * phase)
            + math.sin(time / 53 + 7 * phase)) / 3


def daily(time):
    """The day's load, from -1 at 02:00 UTC to 1 at 14:00."""
    return math.sin(2 * math.pi * (time - 8 * HOUR) / DAY)


def ramp(time, start, length):
    """0 before start, 1 after start + length, and straight in between."""
    return min(max((time - start) / length, 0), 1)


def sawtooth(time, period, seed):
    """A heap between collections, from 0 to 1."""
    return (time / period + seed) % 1


def busy_counter(time, since, rate, seed):
    """A counter whose rate follows the day, give or take a little. It never falls."""
    def total(at):
        day = -math.cos(2 * math.pi * (at - 8 * HOUR) / DAY) * DAY / (2 * math.pi)
        return rate * (at + 0.3 * day + 15 * wobble(at, seed))
    return total(time) - total(since)
