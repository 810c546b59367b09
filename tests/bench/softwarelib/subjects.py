"""Real programs under a limit, each of which can be healthy or leak. All listen on loopback."""

import contextlib
import os
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from harness import free_port, require, wait_for

HERE = Path(__file__).parent
MIB = 1 << 20


class Subject:
    """start() runs it. request() is then called at an even pace, and raises OSError once it has
    run out. A leaking one is to run out after about `requests` of them."""

    title = ""
    named_by = "cmdline"
    room = 192 * MIB

    def __init__(self, world, leaks, requests):
        self.world, self.leaks, self.requests = world, leaks, requests
        self.name = f"{'leaking' if leaks else 'healthy'}-{type(self).__name__.lower()}"
        self.folder = world.folder / self.name
        self.folder.mkdir()
        self.port = free_port()
        self.leak_bytes = self.room // requests if leaks else 0
        self.count = 0

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=20)

    def serve(self, *command, **options):
        def answers():
            assert self.process.running, self.process.log()
            with contextlib.suppress(OSError), self.connect():
                return True

        self.process = self.world.spawn(*command, **options)
        wait_for(answers, self.name)

    def request(self):
        with self.connect() as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            if not connection.recv(4096).startswith(b"HTTP/1."):
                raise OSError("no answer")

    def limit_address_space(self, pid, **as_user):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[0])
        size = pages * resource.getpagesize() + self.room
        subprocess.run([require("prlimit"), f"--pid={pid}", f"--as={size}"], check=True, **as_user)

    def close(self):
        pass


class PostgreSQL(Subject):
    """The leak: a session prepares statements and never frees them."""

    title = "PostgreSQL"
    PLAN_BYTES = 6_500

    def start(self):
        tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
        as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if as_user:
            self.world.folder.chmod(0o755)
            shutil.chown(self.folder, "nobody")
        quiet = {"check": True, "capture_output": True, "cwd": self.folder}
        subprocess.run([tools / "initdb", "-N", "-U", "bench", "."], **quiet, **as_user)
        self.serve(tools / "postgres", "-D", self.folder, "-p", self.port, "-h", "127.0.0.1", "-F",
                   "-k", self.folder, "-c", f"cluster_name={self.name}", **as_user)
        client = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "bench", "postgres"]
        wait_for(lambda: subprocess.run([tools / "pg_isready", "-q", *client[:4]]).returncode == 0)
        subprocess.run([tools / "pgbench", "-i", "-s", "5", *client], **quiet)
        self.world.spawn(tools / "pgbench", "-c", 3, "-R", 30, "-t", 2 * self.requests, *client)
        self.session = self.world.spawn(tools / "psql", "-qAt", "-v", "ON_ERROR_STOP=1", *client,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE).popen
        self.limit_address_space(int(self.ask("SELECT pg_backend_pid()")), **as_user)

    def ask(self, statements):
        self.session.stdin.write(f"{statements};\n".encode())
        self.session.stdin.flush()
        answer = self.session.stdout.readline()
        if not answer:
            raise OSError("the session has ended")
        return answer

    def request(self):
        names = [f"q{self.count}_{i}" for i in range(max(self.leak_bytes // self.PLAN_BYTES, 1))]
        self.ask("".join(f"PREPARE {name} AS SELECT * FROM pgbench_accounts WHERE aid = $1;"
                         + ("" if self.leaks else f"DEALLOCATE {name};") for name in names)
                 + "SELECT 1")

    def close(self):
        """Its children lead process groups of their own, so it must end them itself."""
        self.session.kill()
        self.process.signal(signal.SIGQUIT)
        self.process.wait()


class Redis(Subject):
    """The leak: keys are written with no expiry."""

    title = "Redis"

    def start(self):
        self.serve(require("redis-server"), "--port", self.port, "--bind", "127.0.0.1",
                   "--save", "", "--dir", self.folder, "--set-proc-title", "no")
        self.client = self.connect()
        self.replies = self.client.makefile("rb")
        self.limit_address_space(self.process.pid)

    def request(self):
        keys = range(self.room // self.requests // 1000)
        expiry = "" if self.leaks else " EX 20"
        self.client.sendall("".join(
            f"SET {self.count}:{key} {'x' * 900}{expiry}\r\n" for key in keys).encode())
        if not all(self.replies.readline().startswith(b"+OK") for _ in keys):
            raise OSError("no answer")


class Nginx(Subject):
    """The leak: a client never closes its connections."""

    title = "nginx"
    named_by = "exe"
    DESCRIPTORS = 600

    def start(self):
        temporary = "".join(f"{use}_temp_path {self.folder};"
                            for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "conf").write_text(f"""
            daemon off; pid pid; error_log /dev/null; worker_rlimit_nofile {self.DESCRIPTORS};
            events {{ worker_connections 4096; }}
            http {{ access_log off; keepalive_timeout 1h; {temporary}
                    server {{ listen 127.0.0.1:{self.port}; return 204; }} }}""")
        self.serve(shutil.copy(require("nginx"), self.folder), "-p", self.folder, "-c", "conf",
                   "-e", "stderr")
        self.held = []

    def request(self):
        if len(self.held) < self.count * self.DESCRIPTORS // self.requests and self.leaks:
            self.held.append(self.connect())
            self.held[-1].sendall(b"GET / HTTP/1.1\r\nHost: bench\r\n\r\n")
        super().request()

    def close(self):
        for connection in self.held:
            connection.close()


class Java(Subject):
    """The leak: a static list grows."""

    title = "Java"

    def start(self):
        subprocess.run([require("javac"), "-d", self.folder, HERE / "App.java"], check=True)
        self.serve(require("java"), "-Xms192m", "-Xmx192m", "-XX:+ExitOnOutOfMemoryError", "-cp",
                   self.folder, "App", self.port, self.leak_bytes)


class Node(Subject):
    """The leak: an array grows."""

    title = "Node"

    def start(self):
        self.serve(require("node"), "--max-old-space-size=192",
                   shutil.copy(HERE / "app.cjs", self.folder), self.port, self.leak_bytes)


class Go(Subject):
    """The leak: a slice grows."""

    title = "Go"
    room = 512 * MIB  # on top of the gigabyte of addresses that it reserves

    def start(self):
        subprocess.run([require("go"), "build", "-o", self.folder / "app", HERE / "app.go"],
                       check=True)
        self.serve(self.folder / "app", self.port, self.leak_bytes)
        # Each of its first threads reserves a stack and an arena.
        for _ in range(200):
            self.request()
        self.limit_address_space(self.process.pid)


class Python(Subject):
    """The leak: a list grows."""

    title = "Python"

    def start(self):
        self.serve("/usr/bin/python3", shutil.copy(HERE / "app.py", self.folder), self.port,
                   self.leak_bytes)
        self.limit_address_space(self.process.pid)


SUBJECTS = [PostgreSQL, Redis, Nginx, Java, Node, Go, Python]
