"""The folders are static libraries. Of two functions with one name, the linker may take either."""

import collections
import re
import subprocess

from harness import ROOT, require


def test_no_two_source_files_define_the_same_name():
    listing = subprocess.check_output(
        [require("nm"), "-A", "--defined-only", "--extern-only", *ROOT.glob("build/libtm_*.a")],
        text=True)
    homes = collections.defaultdict(list)
    for place, name in re.findall(r"^(.*):\w+ [TDRB] (\w+)$", listing, re.MULTILINE):
        homes[name].append(place)
    assert "why_examine" in homes
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}
