"""Everything that one test starts: collectors, reporters, real peers and other commands."""

import http.client
import json
import signal
from pathlib import Path

from .client import Client
from .paths import program, require
from .process import Process, free_port, wait_for


def _flags(settings):
    """min_interval=0 gives --min-interval 0; True gives a bare flag; a list repeats its flag."""
    words = []
    for name, setting in settings.items():
        flag = "--" + name.replace("_", "-")
        for value in setting if isinstance(setting, list) else [setting]:
            if value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, value]
    return words


class Server(Process, Client):
    """A process that answers HTTP. start() returns once ready_path answers 200."""

    def __init__(self, command, log_path, port, ready_path="/-/ready", **options):
        Process.__init__(self, command, log_path, **options)
        Client.__init__(self, f"http://127.0.0.1:{port}")
        self.port = port
        self.ready_path = ready_path

    def start(self):
        super().start()
        wait_for(self._ready, f"{self.command[0]} to be ready", interval=0.01)
        return self

    def _ready(self):
        assert self.running, f"{self.command[0]} exited {self.popen.returncode}:\n{self.log()}"
        try:
            return self.get(self.ready_path).status == 200
        except (OSError, http.client.HTTPException):
            return False


class Collector(Server):
    db: Path


class World:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []
        self._ours = []

    def _path(self, name, suffix=""):
        return self.folder / f"{Path(name).name}-{len(self.processes)}{suffix}"

    def _start(self, process):
        self.processes.append(process)
        return process.start()

    def spawn(self, *command, **options):
        """Any command. The options are env and those of subprocess.Popen."""
        return self._start(Process(command, self._path(command[0], ".log"), **options))

    def serve(self, *command, port, **options):
        """Any HTTP server that the command tells to listen on 127.0.0.1:port."""
        return self._start(Server(command, self._path(command[0], ".log"), port, **options))

    def collector(self, *arguments, port=None, db=None, token=None, tls=None, env=None, **settings):
        """A collector with the product's defaults, but for the flags given either way."""
        port = port or free_port()
        db = Path(db or self._path("collector", ".db"))
        settings = {"listen": f"127.0.0.1:{port}", "db": db} | settings
        command = [program("tidemark-collector"), *_flags(settings), *arguments]
        collector = Collector(command, self._path("collector", ".log"), port, env=env)
        collector.db, collector.token, collector.tls = db, token, tls
        collector.url = "{}://127.0.0.1:{}{}".format(
            "https" if tls else "http", port, settings.get("url_prefix", "").rstrip("/"))
        self._ours.append(collector)
        return self._start(collector)

    def reporter(self, collector, *arguments, env=None, **settings):
        """A reporter named test-host that pushes every 200 ms to a Server or a URL."""
        url = getattr(collector, "url", collector)
        settings = {"collector": url, "host": "test-host", "interval": "200ms"} | settings
        command = [program("tidemark-reporter"), *_flags(settings), *arguments]
        reporter = Process(command, self._path("reporter", ".log"), env=env)
        self._ours.append(reporter)
        return self._start(reporter)

    def _config(self, name, config):
        """Writes a peer's YAML file from its text, or from a dict, as JSON is YAML too."""
        path = self._path(name, ".yml")
        path.write_text(config if isinstance(config, str) else json.dumps(config))
        return path

    def prometheus(self, config=None, *arguments):
        """A Prometheus that also accepts remote write."""
        port = free_port()
        return self.serve(
            require("prometheus"), f"--config.file={self._config('prometheus', config or {})}",
            f"--web.listen-address=127.0.0.1:{port}", "--web.enable-remote-write-receiver",
            f"--storage.tsdb.path={self._path('prometheus')}", *arguments, port=port)

    def victoria_metrics(self, *arguments):
        port = free_port()
        return self.serve(
            require("victoria-metrics"), f"-httpListenAddr=127.0.0.1:{port}",
            f"-storageDataPath={self._path('victoria-metrics')}", *arguments,
            port=port, ready_path="/health")

    def vmagent(self, remote_write_url, config=None, *arguments):
        port = free_port()
        if config:
            arguments += (f"-promscrape.config={self._config('vmagent', config)}",)
        return self.serve(
            require("vmagent"), f"-httpListenAddr=127.0.0.1:{port}",
            f"-remoteWrite.url={remote_write_url}",
            f"-remoteWrite.tmpDataPath={self._path('vmagent')}", *arguments,
            port=port, ready_path="/health")

    def alertmanager(self, config=None, *arguments):
        port = free_port()
        config = config or {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
        return self.serve(
            require("prometheus-alertmanager"),
            f"--config.file={self._config('alertmanager', config)}",
            f"--web.listen-address=127.0.0.1:{port}", "--cluster.listen-address=",
            f"--storage.path={self._path('alertmanager')}", *arguments, port=port)

    def close(self):
        """Ends everything. A collector or reporter that crashed, or cannot stop, fails the test."""
        try:
            for process in reversed(self._ours):
                if process.running:
                    process.signal(signal.SIGCONT)
                    status = process.stop()
                    # SIGTERM kills a program that has not yet set up its signals.
                    assert status in (0, -signal.SIGTERM), f"exited {status}:\n{process.log()}"
                else:
                    crashes = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE)
                    assert -process.wait() not in crashes, f"crashed:\n{process.log()}"
        finally:
            for process in self.processes:
                process.kill()
