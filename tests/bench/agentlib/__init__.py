"""What the benchmark of per-host agents is made of."""

LOOPBACK = "127.0.0.1"


class Failure(Exception):
    """A problem that is reported in one line."""
