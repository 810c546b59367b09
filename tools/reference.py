#!/usr/bin/python3
"""Rewrites the pages of docs/ that come from tables: flags, routes, series and the model.

Run it after a build. tests/system/test_reference.py fails when a page is out of date.
"""

import json
import re
import subprocess
import tempfile
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("tidemark-collector", "tidemark-reporter", "tidemark")

FLAGS_INTRO = """\
A flag on the command line wins, then `TIDEMARK_<FLAG>` in the environment, then the INI file
of `--config` (or `TIDEMARK_CONFIG`). A wrong flag or value exits 2, with one line that names it.
Every program also takes `--help`, `--version` and `--describe=markdown|man|bash`.

| kind of value | examples |
|---|---|
| duration | `250ms`, `10s`, `1h30m`, `30d`, `0` |
| size | `4096`, `64MiB`, `1.5GB` |
| switch | `--insecure`, `--insecure=false`; in a file, `true`, `yes`, `on` or `1` |
| repeatable | repeat the flag or the line; in the environment, put each value on a line |

```ini
# Flags come first, without their dashes.
retention = 30d              ; a comment begins after a blank
notify = https://hooks.example.org/a
notify = https://hooks.example.org/b

[detect caches]
match = {program="redis-server"}
warmup = 6h
```

Put quotes around a value that holds ` ;` or ` #`. A relative path starts at the working
directory. The strongest source of a repeatable flag replaces the others' values.
A heading is at most 48 bytes, and must differ from the one before it.
"""

API_INTRO = """\
The collector serves this description as OpenAPI at `/api/v1/openapi.json`, with the fields of each
reply. [security.md](security.md) explains the tokens; [guarantees.md](guarantees.md) has limits.

```sh
curl -s localhost:8433/api/v1/query -d 'query=topk(3, tidemark_program_anonymous_bytes)'
```

Replies under `/api/v1/` use Prometheus's envelope, `{"status":"success","data":...}` or
`{"status":"error","errorType":...,"error":...}`, and are gzipped on request. Times are Unix
seconds or RFC 3339, and durations are seconds or read `1h30m`. A route that takes both GET and
POST also reads its parameters from a form. A required parameter is in bold.

| status | `errorType` | cause |
|---|---|---|
| 400, 405, 413, 415 | `bad_data` | the request is malformed or too large |
| 401 | `unauthorized` | no token, or an unknown one |
| 403 | `forbidden` | a token of another role, a page of another origin, or an unknown host name |
| 404 | `not_found` | no such route, host, version, finding, mute or mark |
| 422 | `execution` | a query cannot be evaluated, or is past a limit |
| 429, 503 | `unavailable` | try again later |
| 503 | `timeout` | past `--query-timeout` |
| 500 | `internal` | a fault in the collector or its file, which is also logged |
"""

SERIES_INTRO = """\
Each has a `collector` label, which `--name` sets. `/metrics` gives them as they stand. From the
first push on they are also stored, and so forwarded, every 10 seconds, or every tenth of
`--detect-after` if that is shorter. [series.md](series.md) lists what reporters send, and
[findings.md](findings.md) the series of open findings.

| name | type | meaning |
|---|---|---|"""

KINDS_INTRO = """\
[Findings](findings.md) says how each kind is judged. This page lists what each holds in `evidence`.
A field that is not known is left out. The end of a field's name gives its unit.
"""

QUANTITIES_INTRO = """\
What the collector can ask of each subject, and which sources give it. `/api/v1/quantity` answers
by these names. [Other exporters](exporters.md) says how their series are read.
"""

METRIC_ROW = re.compile(r'"(tidemark_collector_\w+)",\s*METRIC_(\w+),((?:\s*"(?:[^"\\]|\\.)*")+)')


def page(title, *parts):
    note = "<!-- Written by tools/reference.py. Change the tables that it reads, and run it. -->"
    return "\n".join([f"# {title}\n\n{note}\n", *parts]).rstrip() + "\n"


def flags_page(folder):
    return page("Flags", FLAGS_INTRO, *(
        subprocess.check_output([folder / name, "--describe=markdown"], text=True).rstrip() + "\n"
        for name in PROGRAMS))


def code(name, bold):
    return f"**`{name}`**" if bold else f"`{name}`"


def describe_operation(path, methods, operation):
    role = operation["security"][0]["bearer"][0] if operation["security"] else "none"
    lines = [f"### {methods} `{path}`", "", f"{operation['summary']} Token: {role}.", ""]
    for parameter in operation.get("parameters", []):
        name = code(parameter["name"], parameter.get("required"))
        choices = ", ".join(f"`{choice}`" for choice in parameter["schema"].get("enum", []))
        lines.append(f"- {name}{f' ({choices})' if choices else ''}: {parameter['description']}")
    body = operation.get("requestBody", {}).get("content", {}).get("application/json")
    if body:
        fields = [code(name, name in body["schema"]["required"])
                  for name in body["schema"]["properties"]]
        lines.append(f"- The body is a JSON object of {', '.join(fields)}.")
    return "\n".join(lines).rstrip() + "\n"


def api_page():
    groups = {}
    for path, item in json.loads((ROOT / "schema/openapi.json").read_text())["paths"].items():
        takes_form = "$ref" in item.get("post", {}).get("requestBody", {})
        for method, operation in item.items():
            if not (takes_form and method == "post"):
                groups.setdefault(operation["tags"][0], []).append(describe_operation(
                    path, "GET, POST" if takes_form else method.upper(), operation))
    return page("HTTP API", API_INTRO,
                *("\n".join([f"## {title}\n", *routes]) for title, routes in groups.items()))


def collector_series():
    """Read from the source, since a running collector shows only the series that apply to it."""
    rows = (row for path in ROOT.glob("collector/**/*.c")
            for row in METRIC_ROW.findall(path.read_text()))
    return {name: (kind.lower(), "".join(map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', text))))
            for name, kind, text in rows}


def series_page():
    return page("The collector's own series", SERIES_INTRO, *(
        f"| `{name}` | {kind} | {text} |"
        for name, (kind, text) in sorted(collector_series().items())))


def read_model(folder):
    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen(
            [folder / "tidemark-collector", "--db", f"{scratch}/db", "--listen", "127.0.0.1:0"],
            stderr=subprocess.PIPE, text=True) as collector:
        try:
            url = next(found[0] for line in collector.stderr
                       if (found := re.search(r"http://127\S+/", line)))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return json.load(direct.open(url + "api/v1/model"))["data"]
        finally:
            collector.terminate()


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def kinds_page(model):
    return page("Kinds of finding", KINDS_INTRO, *(
        f"## {kind['kind']}\n\n{kind['title']}: {kind['opens_when']}.\n\n"
        + table(["field", "is"], ([f"`{row['name']}`", row["meaning"]] for row in kind["evidence"]))
        for kind in model["kinds"]))


def quantities_page(model):
    def rows(subject):
        return [[f"`{row['name']}`", row["title"], row["unit"], ", ".join(row["sources"])]
                for row in model["quantities"] if row["subject"] == subject["name"]]

    return page("Subjects and quantities", QUANTITIES_INTRO, *(
        f"## {subject['name']}\n\n" + table(["quantity", "is", "unit", "sources"], rows(subject))
        for subject in model["subjects"] if rows(subject)))


def pages(program_folder):
    model = read_model(program_folder)
    return {"flags.md": flags_page(program_folder), "api.md": api_page(),
            "collector-series.md": series_page(), "kinds.md": kinds_page(model),
            "quantities.md": quantities_page(model)}


if __name__ == "__main__":
    for file_name, content in pages(ROOT / "build/bin").items():
        (ROOT / "docs" / file_name).write_text(content)
