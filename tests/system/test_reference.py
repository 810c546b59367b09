"""The generated reference, and the API's description, against the programs themselves."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, now_ms, program, run
from tools import reference

TYPES = {"object": dict, "array": list, "string": str, "number": (int, float), "integer": int,
         "boolean": bool, "null": type(None)}


def test_the_generated_pages_are_current():
    for name, content in reference.pages(Path(program("tidemark")).parent).items():
        assert (ROOT / "docs" / name).read_text() == content, "run tools/reference.py"


def test_every_series_of_the_collector_is_documented(collector):
    collector.push("a 1\n")
    served = re.findall(r"^# TYPE (tidemark_collector_\w+)", collector.get("/metrics").text, re.M)
    assert served and set(served) <= set(reference.collector_series())


@pytest.mark.parametrize("name", reference.PROGRAMS)
def test_help_version_and_manual(name):
    assert re.fullmatch(rf"{name} \d+\.\d+\.\d+\n", run(name, "--version").stdout)
    shown = run(name, "--help")
    assert shown.returncode == 0 and not shown.stderr
    assert max(map(len, shown.stdout.splitlines())) <= 100
    manual = run(name, "--describe=man").stdout.replace("\\-", "-")
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", shown.stdout, re.M)
    assert flags and all(f"\\fB{flag}\\fR" in manual for flag in flags)


@pytest.mark.parametrize("line, expected", [
    ("tidemark-collector --reten", ["--retention"]),
    ("tidemark-collector --listen --", []),
    ("tidemark fin", ["findings"]),
    ("tidemark top --sort gr", ["growth"]),
    ("tidemark analyze --str", ["--strict"]),
])
def test_bash_completes_commands_flags_and_choices(line, expected):
    words = line.split()
    script = run(words[0], "--describe=bash").stdout + (
        f'COMP_WORDS=({line}); COMP_CWORD={len(words) - 1}; _complete_{words[0]}; '
        'echo "${COMPREPLY[@]}"')
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == expected


def faults(value, schema, schemas, where):
    """Where a value departs from its schema. A field that the schema lacks counts too."""
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    kinds = schema.get("type", list(TYPES))
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if not any(isinstance(value, TYPES[kind]) for kind in kinds):
        return [f"{where} is no {kinds}"]
    if value not in schema.get("enum", [value]):
        return [f"{where} is {value}"]
    found = [f"{where} lacks {key}" for key in schema.get("required", []) if key not in value]
    for item in value if "items" in schema else []:
        found += faults(item, schema["items"], schemas, f"{where}[]")
    for key in value if "properties" in schema else []:
        if key in schema["properties"]:
            found += faults(value[key], schema["properties"][key], schemas, f"{where}.{key}")
        else:
            found.append(f"{where}.{key} is not described")
    return found


def test_replies_are_as_described(collector):
    document = collector.get("/api/v1/openapi.json").json()
    assert document == json.loads((ROOT / "schema/openapi.json").read_text())
    now = now_ms()
    for time in (now - 60_000, now):
        collector.push(f'tidemark_host_memory_total_bytes{{host="h"}} 1e9 {time}\n' + "".join(
            f'tidemark_program_{name}{{host="h",user="u",program="p",version="{version}"}} '
            f"{version} {time}\n"
            for name in ("anonymous_bytes", "private_bytes", "processes") for version in (1, 2)))
    collector.post("/api/v1/mutes", json={"match": '{host="h"}', "until": "1h"}).expect(200)
    collector.post("/api/v1/marks", json={"text": "deploy"}).expect(200)
    examples = {"query": "tidemark_program_processes", "match[]": '{host="h"}', "program": "p",
                "start": now // 1000 - 60, "end": now // 1000 + 1, "step": 30, "a": 1, "b": 2,
                "subject": "program", "name": "anonymous"}

    checked = 0
    for path, item in document["paths"].items():
        content = item["get"]["responses"]["200"]["content"] if "get" in item else {}
        if "{id}" in path or "schema" not in content.get("application/json", {}):
            continue
        required = {parameter["name"]: examples[parameter["name"]]
                    for parameter in item["get"].get("parameters", [])
                    if parameter.get("required") and parameter["in"] == "query"}
        data = collector.get(path.format(name="host"), **required).expect(200).json()["data"]
        schema = content["application/json"]["schema"]["properties"]["data"]
        assert faults(data, schema, document["components"]["schemas"], path) == []
        checked += 1
    assert checked >= 15
