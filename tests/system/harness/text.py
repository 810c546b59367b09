"""Just enough of Prometheus's text format to write bodies and read what the programs print."""

import re

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_LABEL = re.compile(rf"(\w+)={_QUOTED}")
_SAMPLE = re.compile(r"([\w:]+)(?:\{(.*)\})? (\S+)(?: -?\d+)?")


def _escape(value):
    return str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


def _unescape(value):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)


def sample_line(name, labels, value, time_ms=None):
    pairs = ",".join(f'{label}="{_escape(text)}"' for label, text in labels.items())
    stamp = "" if time_ms is None else f" {time_ms}"
    return f"{name}{{{pairs}}} {value}{stamp}\n"


def parse_text(text):
    """Returns a (name, labels, value) for each sample."""
    samples = []
    for line in text.split("\n"):
        if line and not line.startswith("#"):
            match = _SAMPLE.fullmatch(line)
            assert match, f"not a sample: {line!r}"
            labels = {name: _unescape(value) for name, value in _LABEL.findall(match[2] or "")}
            samples.append((match[1], labels, float(match[3])))
    return samples
