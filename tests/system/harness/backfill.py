"""Made-up histories that end now, and the findings that a collector makes of them."""

from .client import now_ms
from .process import wait_for
from .text import parse_text

MIB = 1 << 20
MINUTE, HOUR, DAY = 60, 3600, 86400


def history(name, labels, value, span, step=MINUTE, ago=0):
    """A series for Client.write(). value is a number, or a function of the seconds since the
    history began that may return None for no sample. Times are in seconds."""
    end = now_ms() - int(ago * 1000)
    samples = [(end - (span - t) * 1000, value(t) if callable(value) else value)
               for t in range(span % step, span + 1, step)]
    return ({"__name__": f"tidemark_{name}", **{k: str(v) for k, v in labels.items()}},
            [(time, float(value)) for time, value in samples if value is not None])


def backfill(collector, series):
    """Writes with detection off. If the write landed within a pass, only that pass's later
    detectors would see it."""
    usual = collector.command
    collector.command = [*usual, "--detect-interval", "0"]
    collector.restart().write(series)
    collector.command = usual
    collector.restart()


def own_figure(collector, name):
    """The sum of one of the collector's own metrics, as it stands."""
    name = f"tidemark_collector_{name}"
    return sum(value for found, _, value in parse_text(collector.get("/metrics", match=name).text)
               if found == name)


def after_passes(collector, count=1):
    """Returns the open findings once that many whole detection passes have begun and ended."""
    target = own_figure(collector, "detect_passes_total") + count + 1
    wait_for(lambda: own_figure(collector, "detect_passes_total") >= target, "detection")
    return collector.api("findings")
