"""./dev and its tools, as a newcomer meets them."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from harness import ROOT, Client, free_port, require, wait_for

DEV = ROOT / "dev"


def dev(*arguments, **options):
    return subprocess.run([DEV, *arguments], capture_output=True, text=True, timeout=600, **options)


@pytest.mark.parametrize("interrupt", [
    pytest.param(lambda pid: os.killpg(pid, signal.SIGINT), id="ctrl-c"),
    pytest.param(lambda pid: os.kill(pid, signal.SIGTERM), id="sigterm"),
])
def test_run_shows_this_machine_and_stops_both_programs(world, interrupt):
    address = f"127.0.0.1:{free_port()}"
    run = world.spawn(
        DEV, "run", "--listen", address, "--db", world.folder / "run.db",
        env={"TIDEMARK_UPLOT_DIR": os.environ.get("TIDEMARK_UPLOT_DIR", "")},
        # A shell's background job inherits an ignored SIGINT, which a terminal's does not.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(lambda: f"http://{address}/" in run.log() or not run.running, "the address", 600)
    collector = Client(f"http://{address}")

    assert "<title>" in collector.get("/").expect(200).text
    own_samples = 'count_over_time(tidemark_program_processes{program="tidemark-reporter"}[1m])'
    wait_for(lambda: (collector.value(f"max({own_samples})") or 0) >= 2, "enough for a chart")

    interrupt(run.pid)
    assert run.wait() == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)
    assert not (world.folder / "run.db-wal").exists()


def test_run_names_a_busy_port_in_one_line():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = "127.0.0.1:%d" % busy.getsockname()[1]
        result = dev("run", "--listen", address)
    assert result.returncode == 1
    (line,) = (result.stdout + result.stderr).splitlines()
    assert f"{address} is in use" in line


def test_without_apt_it_lists_what_a_build_needs_and_stops(tmp_path):
    for tool in ("cat", "dirname", "readlink", "sort"):
        (tmp_path / tool).symlink_to(require(tool))
    result = dev("build", env={"PATH": str(tmp_path)})
    assert result.returncode == 1
    listed = set(result.stderr.rpartition(":")[2].split())
    assert {"gcc", "cmake", "libsqlite3-dev", "npm"} <= listed
    assert not {"libcmocka-dev", "chromium", "prometheus", "clang"} & listed


@pytest.mark.parametrize("path, header, complaint", [
    ("collector/api/a.c", "collector/store/store.h", None),
    ("reporter/sources/a.c", "common/base/slice.h", None),
    ("common/a.c", "reporter/samples.h", "common/ may not include reporter/"),
    ("collector/http/a.h", "collector/api/server/api.h", "may not include collector/api/"),
    ("collector/findings/a.c", "collector/store/store.h", "may not include collector/store/"),
    ("common/a.c", "common/../reporter/files.h", "by its path from the root"),
])
def test_includes_run_one_way(tmp_path, path, header, complaint):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f'#include "{header}"\n')
    result = subprocess.run([sys.executable, ROOT / "tools/check_includes.py", path],
                            cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == (1 if complaint else 0)
    assert complaint in result.stdout if complaint else not result.stdout
