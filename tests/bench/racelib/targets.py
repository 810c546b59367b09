"""How each contestant is started, flushed and compacted."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from . import RaceError


def disk_bytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


class Target:
    name = program = ""
    flags = ()  # with {dir} and {port} to fill in
    keep_all_flags = ()  # to store every sample, however old or frequent
    ready_path = "/-/ready"
    takes_text = True

    def executable(self):
        found = shutil.which(self.program)
        if not found:
            raise RaceError(f"{self.program} is not installed")
        return found

    def command(self, data, port):
        return [self.executable(), *(flag.format(dir=data, port=port) for flag in self.flags)]

    def describe(self):
        return " ".join([self.program, *self.flags]).format(dir="DIR", port="PORT")

    def version(self):
        printed = subprocess.run([self.executable(), "--version"], text=True,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        found = re.search(r"\d+\.\d+\.\d+", printed)
        return found[0] if found else "(version unknown)"

    def flush(self, server):
        """Starts whatever work the server has put off."""

    def compact(self, server):
        """Asks for the server's smallest form on disk."""

    def compacted_bytes(self, data):
        return disk_bytes(data)


class VictoriaMetrics(Target):
    name, program = "vm", "victoria-metrics"
    flags = ("-httpListenAddr=127.0.0.1:{port}", "-storageDataPath={dir}", "-search.disableCache")
    keep_all_flags = ("-retentionPeriod=100y",)
    ready_path = "/health"

    def flush(self, server):
        server.request("/internal/force_flush")

    def compact(self, server):
        server.request("/internal/force_merge")

    def compacted_bytes(self, data):
        """Samples and index, without the caches saved at shutdown."""
        return disk_bytes(data / "data") + disk_bytes(data / "indexdb")


class Prometheus(Target):
    name = program = "prometheus"
    flags = (
        f"--config.file={os.devnull}",  # an empty config: it scrapes nothing
        "--web.listen-address=127.0.0.1:{port}",
        "--storage.tsdb.path={dir}",
        "--web.enable-remote-write-receiver",
        "--web.enable-admin-api",
    )
    takes_text = False

    def compact(self, server):
        server.api("/api/v1/admin/tsdb/snapshot", method="POST")

    def compacted_bytes(self, data):
        """A snapshot: every sample in blocks, with their indexes and no WAL."""
        return disk_bytes(data / "snapshots")


class Tidemark(Target):
    name, program = "tidemark", "tidemark-collector"
    flags = (
        "--listen", "127.0.0.1:{port}", "--db", "{dir}/tidemark.db",
        "--source-rate", "0", "--source-series", "0",  # the whole fleet comes from one address
    )
    keep_all_flags = ("--retention", "0", "--min-interval", "0")

    def executable(self):
        path = Path(os.environ.get("TIDEMARK_BIN") or "build/bin") / self.program
        if not shutil.which(path.absolute()):
            raise RaceError(f"{path} is missing: build it or set TIDEMARK_BIN")
        return str(path.absolute())


TARGETS = {target.name: target for target in (VictoriaMetrics(), Prometheus(), Tidemark())}
