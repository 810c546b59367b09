"""How each agent is started, and how the end of one of its scans is seen."""

import contextlib
import functools
import gzip
import http.client
import os
import queue
import re
import signal
import socket
import subprocess
import tempfile
import threading
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from . import LOOPBACK, Failure
from .crowd import installed
from .sink import Sink
from .usage import LIBC, cpu_seconds, memory_kb

PR_SET_PDEATHSIG = 1


def die_with_parent():
    LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@dataclass
class Scan:
    cpu: float  # the target's cumulative CPU seconds when the scan ended
    seen: int = None
    push_dirty_kb: int = 0


class Target:
    """One agent. The constructor finds its binary; start() runs it."""

    scans_processes = True
    warmup_scans = 2

    def __init__(self):
        self.scans = queue.Queue()
        self.cleanup = contextlib.ExitStack()
        self.extra = {}

    def launch(self, crowd, args, stdout=None, **variables):
        # A fresh binary's pages count as Private_Dirty until written back.
        with open(self.binary, "rb") as binary, contextlib.suppress(OSError):
            os.fsync(binary.fileno())
        # Without proxy settings, a push can only go to the sink.
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.crowd, self.log = crowd, crowd.folder / "target.log"
        with open(self.log, "wb") as log:  # stdin stays open: apps.plugin quits when it ends
            self.process = subprocess.Popen(
                [self.binary, *args], env=env | variables, cwd=crowd.folder,
                stdin=subprocess.PIPE, stdout=stdout or log, stderr=log,
                preexec_fn=die_with_parent, start_new_session=True)
        self.cleanup.callback(self.stop)

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def open_sink(self, path):
        sink = Sink(path, self.on_push)
        self.cleanup.callback(sink.close)
        return sink.url

    def next_scan(self):
        deadline = time.monotonic() + self.crowd.scan_timeout
        while time.monotonic() < deadline:
            if self.process.poll() is not None:
                last_line = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise Failure(f"exited with status {self.process.returncode}: {last_line}")
            if scan := self.poll_scan():
                return scan
        raise Failure(f"no scan within {self.crowd.scan_timeout} s")

    def poll_scan(self):
        try:
            scan = self.scans.get(timeout=0.1)
        except queue.Empty:
            return None
        if isinstance(scan, Failure):
            raise scan
        return scan

    def crowd_total(self, text, metric):
        """Sum a Prometheus metric over the series that name a crowd program."""
        series = re.findall(rf"^{metric}(\{{.*\}}) +(\S+)", text, re.MULTILINE)
        return round(sum(float(value) for labels, value in series
                         if any(f'{name}"' in labels for name in self.crowd.names)))


class Exporter(Target):
    """A Prometheus exporter: one scrape is one scan."""

    due = 0.0

    def poll_scan(self):
        time.sleep(max(0.05, self.due - time.monotonic()))
        began = time.monotonic()
        connection = http.client.HTTPConnection(LOOPBACK, self.port,
                                                timeout=self.crowd.scan_timeout)
        try:
            connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip"})
            text = gzip.decompress(connection.getresponse().read()).decode(errors="replace")
        except OSError:
            return None
        finally:
            connection.close()
        self.due = began + 1
        seen = self.crowd_total(text, "namedprocess_namegroup_num_procs")
        return Scan(cpu_seconds(self.process.pid), seen)


class ProcessExporter(Exporter):
    warmup_scans = 1  # it has already scanned once when it starts to listen

    def __init__(self, smaps):
        super().__init__()
        self.binary, self.smaps = installed("prometheus-process-exporter"), smaps

    def start(self, crowd):
        config = crowd.folder / "process-exporter.yml"
        config.write_text('process_names:\n- name: "{{.Comm}}"\n  cmdline: [".+"]\n')
        self.port = free_port()
        self.launch(crowd, [f"-web.listen-address={LOOPBACK}:{self.port}",
                            f"-config.path={config}", "-threads=false", "-children=false",
                            f"-gather-smaps={str(self.smaps).lower()}"])


class NodeExporter(Exporter):
    scans_processes = False

    def __init__(self):
        super().__init__()
        self.binary = installed("prometheus-node-exporter")

    def start(self, crowd):
        self.port = free_port()
        # Debian enables the systemd collector, which would dial D-Bus.
        self.launch(crowd, [f"--web.listen-address={LOOPBACK}:{self.port}",
                            "--no-collector.systemd", "--no-collector.textfile"])


class AppsPlugin(Target):
    """Netdata's process collector, run without the netdata daemon."""

    def __init__(self):
        super().__init__()
        files = subprocess.run([installed("dpkg"), "-L", "netdata-core"],
                               capture_output=True, text=True).stdout.split()
        self.binary = installed(next((f for f in files if f.endswith("/apps.plugin")),
                                     "apps.plugin"))

    def start(self, crowd):
        # The leader needs its own group, or it is counted with its children.
        groups = "".join(f"{name}: {name}\n" for name in [*crowd.names, "crowd"])
        (crowd.folder / "apps_groups.conf").write_text(groups)
        self.launch(crowd, ["1", "without-files", "without-childs", "without-groups"],
                    stdout=subprocess.PIPE, NETDATA_USER_CONFIG_DIR=str(crowd.folder))
        threading.Thread(target=self.read_charts, daemon=True).start()

    def read_charts(self):
        seen = None  # a number only while inside the apps.processes chart
        for line in self.process.stdout:
            words = line.decode(errors="replace").split()
            if words[:2] == ["BEGIN", "apps.processes"]:
                seen = 0
            elif seen is not None and words[:1] == ["SET"] and words[1] in self.crowd.names:
                seen += int(words[-1])
            elif seen is not None and words == ["END"]:
                self.scans.put(Scan(cpu_seconds(self.process.pid), seen))
                seen = None


class Collectd(Target):
    # The small buffer makes each scan's first value arrive with that scan.
    CONFIG = """
        Hostname "bench"
        FQDNLookup false
        BaseDir "{folder}"
        Interval 1
        ReadThreads 1
        WriteThreads 1
        LoadPlugin processes
        LoadPlugin memory
        LoadPlugin write_http
        <Plugin processes>
          CollectFileDescriptor false
          CollectMemoryMaps false
          {programs}
        </Plugin>
        <Plugin write_http>
          <Node "sink">
            URL "{url}/collectd"
            BufferSize 1024
          </Node>
        </Plugin>
    """

    def __init__(self):
        super().__init__()
        self.binary, self.counts = installed("collectd"), {}

    def start(self, crowd):
        config = crowd.folder / "collectd.conf"
        config.write_text(self.CONFIG.format(
            folder=crowd.folder, url=self.open_sink("/collectd"),
            programs="\n".join(f'Process "{name}"' for name in crowd.names)))
        self.launch(crowd, ["-f", "-C", config])

    def on_push(self, _headers, body):
        self.counts.update(re.findall(rb"processes-(\S+)/ps_count\S* \S+ [\d.]+:(\d+)", body))
        if b"processes/ps_state-running" in body:
            seen = sum(map(int, self.counts.values()))
            self.scans.put(Scan(cpu_seconds(self.process.pid), seen))


class Tidemark(Target):
    def __init__(self):
        super().__init__()
        path = Path(os.environ.get("TIDEMARK_BIN") or "build/bin") / "tidemark-reporter"
        if not (path.is_file() and os.access(path, os.X_OK)):
            raise Failure(f"{path} not found: build it or set TIDEMARK_BIN")
        self.binary = path.resolve()
        self.extra = {"pushes": 0, "gzip_bytes": 0, "text_bytes": 0}

    def start(self, crowd):
        url = self.open_sink("/api/v1/import/prometheus")
        self.spool = tempfile.TemporaryDirectory(prefix="tidemark-spool-")
        self.launch(crowd, ["--collector", url, "--interval", "1s", "--spool", self.spool.name])

    def on_push(self, headers, body):
        cpu, memory = cpu_seconds(self.process.pid), memory_kb(self.process.pid)
        try:
            if headers.get("Content-Encoding") != "gzip":
                raise ValueError("no Content-Encoding: gzip header")
            text = gzip.decompress(body)
            seen = self.crowd_total(text.decode(), "tidemark_program_processes")
        except (OSError, EOFError, ValueError, zlib.error) as error:
            self.scans.put(Failure(f"bad push: {error}"))
            return
        self.extra["pushes"] += 1
        self.extra["gzip_bytes"] += len(body)
        self.extra["text_bytes"] += len(text)
        self.scans.put(Scan(cpu, seen, memory["Private_Dirty"]))


TARGETS = {
    "tidemark": Tidemark,
    "apps-plugin": AppsPlugin,
    "collectd": Collectd,
    "process-exporter": functools.partial(ProcessExporter, smaps=False),
    "process-exporter-smaps": functools.partial(ProcessExporter, smaps=True),
    "node-exporter": NodeExporter,
}
ALIASES = {
    "peers": [name for name in TARGETS if name != "tidemark"],
    "best": ["apps-plugin", "collectd"],
}
