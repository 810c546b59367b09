"""What the benchmarks of the store share: a workload, several servers, checked answers."""


class RaceError(Exception):
    """A run cannot go on; the message is fit to show on one line."""
