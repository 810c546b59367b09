"""Checks that includes run one way, between folders and between files. Takes the C files."""

import graphlib
import re
import sys
from pathlib import Path

# What each folder builds on. It may also include whatever those build on.
BUILDS_ON = {
    "common": [],
    "model": ["common"],
    "analysis": ["common"],
    "reporter": ["model"],
    "collector/db": ["common"],
    "collector/store": ["collector/db", "model"],
    "collector/ingest": ["collector/store"],
    "collector/forward": ["collector/ingest"],
    "collector/promql": ["collector/store"],
    "collector/history": ["collector/promql", "analysis"],
    "collector/fleet": ["collector/history", "model"],
    "collector/detect": ["collector/fleet"],
    "collector/findings": ["collector/detect"],
    "collector/http": ["common"],
    "collector/api": ["collector/forward", "collector/findings", "collector/http"],
    "collector": ["collector/api"],
    "why": ["common"],
    "cli": ["collector", "reporter", "why"],
    "tests": ["cli"],
}

# What knows the fleet must work on a remote engine too, so it may not reach around history.
# Detectors write nothing, so they have no database either.
AROUND_HISTORY = {"collector/promql", "collector/store"}
BARRED = {
    "collector/fleet": AROUND_HISTORY | {"collector/db"},
    "collector/detect": AROUND_HISTORY | {"collector/db"},
    "collector/findings": AROUND_HISTORY,
}

INCLUDE = re.compile(r'\s*#\s*include\s+"([^"]+)"')


def folder_of(path):
    return next((str(parent) for parent in Path(path).parents if str(parent) in BUILDS_ON), None)


def reachable(folder):
    return {folder}.union(*map(reachable, BUILDS_ON[folder]))


def problems_in(path):
    folder = folder_of(path)
    if folder is None:
        yield f"{path}: its folder is not in {Path(__file__).name}"
        return
    allowed = reachable(folder) - BARRED.get(folder, set())
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        target = folder_of(match[1])
        if target is None or ".." in Path(match[1]).parts:
            yield f"{path}:{number}: name {match[1]} by its path from the root"
        elif target not in allowed:
            yield f"{path}:{number}: {folder}/ may not include {target}/"


def circles(paths):
    """A header and its .c file are one module, so two modules may not use each other."""
    uses = {}
    for path in paths:
        module = str(Path(path).with_suffix(""))
        included = (INCLUDE.match(line) for line in Path(path).read_text().splitlines())
        uses.setdefault(module, set()).update(
            {str(Path(match[1]).with_suffix("")) for match in included if match} - {module})
    while True:
        try:
            return graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            yield "a circle of includes: " + " -> ".join(circle)
            uses[circle[0]].discard(circle[1])


def main():
    problems = [problem for path in sys.argv[1:] for problem in problems_in(path)]
    problems += circles(sys.argv[1:])
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
