"""Medians and spreads, as JSON-ready data and as a table."""

import signal
import statistics
import sys

from . import RaceError


def summarise(runs):
    """[{figure: number}] becomes {figure: {median, min, max, runs}}."""
    columns = {name: [run[name] for run in runs] for name in (runs[0] if runs else ())}
    return {
        name: {"median": statistics.median(seen), "min": min(seen), "max": max(seen), "runs": seen}
        for name, seen in columns.items()
    }


def _number(value):
    for scale, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= scale * 0.9995:
            return f"{value / scale:.3g}{suffix}"
    return f"{value:.3g}"


def _cell(figure):
    if not figure:
        return "-"
    spread = f" ({_number(figure['min'])}-{_number(figure['max'])})"
    return _number(figure["median"]) + (spread if figure["min"] != figure["max"] else "")


def line(figures):
    """One run, for watching progress."""
    return " ".join(f"{name}={_number(value)}" for name, value in figures.items())


def aligned(rows):
    """Rows of text and numbers, as a table."""
    rows = [[cell if isinstance(cell, str) else _number(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def comparison(columns):
    """{heading: {figure: number}} for two columns, as a table with the second over the first."""
    (first, before), (second, after) = columns.items()
    rows = [[name, before[name], after[name], after[name] / before[name]] for name in before]
    return aligned([["", first, second, "ratio"], *rows])


def _ratio(figure, peer):
    return figure["median"] / peer["median"] if figure and peer and peer["median"] else "-"


def table(result):
    targets = result["targets"]
    figures = [target["figures"] for target in targets.values()]
    names = dict.fromkeys(name for column in figures for name in column)
    rows = [["median (min-max)", *(f"{name} {targets[name]['version']}" for name in targets)]]
    rows += [[name, *(_cell(column.get(name)) for column in figures)] for name in names]
    rows.append(["verdict", *("FAILED" if one["error"] else "ok" for one in targets.values())])
    if {"tidemark", "vm"} <= set(targets):
        ours, theirs = targets["tidemark"]["figures"], targets["vm"]["figures"]
        ratios = ["tidemark/vm", *(_ratio(ours.get(name), theirs.get(name)) for name in names), ""]
        rows = [[*row, ratio] for row, ratio in zip(rows, ratios)]
    title = "{mode} {shape}: {series:,} series x {rounds:,} rounds, seed {seed}, {runs} run(s)"
    return f"{title.format(**result)}\n{aligned(rows)}"


def exit_with(main):
    """Runs a benchmark. SIGTERM unwinds, so that no server is left; a failure is one line."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        sys.exit(main())
    except RaceError as error:
        sys.exit(f"bench: {error}")
