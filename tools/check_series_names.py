"""Checks that no series is named outside model/. Takes the C and JavaScript files to check.

The collector's own series are no part of the model: each module names those of its own health.
"""

import re
import sys
from pathlib import Path

MODEL = Path(__file__).resolve().parent.parent / "model"
EXEMPT = ("model/", "tests/")


def series_pattern():
    """Our names by their first two words, so that one put together from parts is found too."""
    ours = set(re.findall(r'"(tidemark_[a-z]+_)', (MODEL / "series.c").read_text()))
    dialects = "".join(path.read_text() for path in (MODEL / "dialects").glob("*.c"))
    theirs = set(re.findall(r'(?:\.metric =|#define \w+) "(?!tidemark_)(\w+_\w+)"', dialects))
    return re.compile(rf"\b(?:{'|'.join(sorted(ours | theirs))})\w*")


def problems_in(path, pattern):
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        if name := pattern.search(line):
            yield f"{path}:{number}: {name[0]} names a series: ask for its quantity"


def main():
    pattern = series_pattern()
    problems = [problem for path in sys.argv[1:] if not path.startswith(EXEMPT)
                for problem in problems_in(path, pattern)]
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
