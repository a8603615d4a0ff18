"""Debian's servers, each in a directory of its own and listening only on a Unix socket there.

Each is a context manager with a `pid`, a `process` and a `directory`. `prefix` is a command to
start it under, such as `spent stat ... --`; `binary` replaces the installed program.
"""

import http.client
import os
import re
import shutil
import signal
import socket
import tempfile
from pathlib import Path

from .machine import require, tool
from .processes import Process, keep, run, wait_until


class Server:
    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not pytest's directory: a socket's path is short, and other users must reach it.
        self.directory = Path(tempfile.mkdtemp(prefix="spent-"))
        self.directory.chmod(0o755)
        self.socket = self.directory / "socket"

    def _start(self, command, **options):
        self.process = Process(command, cwd=self.directory, **options)
        self.pid = self.process.pid

        def ready():
            assert self.process.status is None, str(self.process)
            return self._answers()

        wait_until(ready, f"{command[0]} to answer")
        keep(self.process)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(self.socket))
        except OSError:
            connection.close()
            raise
        return connection

    def _answers(self):
        try:
            self.connect().close()
        except OSError:
            return False
        return True

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        """Stops the server, and checks that it was well to the end."""
        try:
            self.process.signal(self.stop_signal)
            self.process.wait(None if failure else 0)
        finally:
            self.process.close()
            shutil.rmtree(self.directory)


class Redis(Server):
    def __init__(self, *arguments, binary=None, prefix=(), **options):
        super().__init__()
        settings = ["--port", 0, "--unixsocket", self.socket, "--save", "", *arguments]
        self._start([*prefix, binary or tool("redis-server"), *settings], **options)

    def cli(self, *words):
        return run([tool("redis-cli"), "-s", self.socket, *words]).stdout.strip()

    def benchmark(self, *arguments):
        """Starts redis-benchmark and returns its Process."""
        return Process([tool("redis-benchmark"), "-s", self.socket, "--csv", *arguments])

    def command_calls(self):
        """The server's own count of each command."""
        stats = re.findall(r"cmdstat_(\S+):calls=(\d+)", self.cli("info", "commandstats"))
        return {command: int(calls) for command, calls in stats}


class Postgres(Server):
    stop_signal = signal.SIGINT

    def __init__(self, *settings, binary=None, prefix=(), **options):
        """`settings` are such as "work_mem=8MB"."""
        self.bin = self.installed().parent
        super().__init__()
        self.client = ["-h", self.directory, "-p", 5432, "-U", "postgres"]
        become = []
        if os.geteuid() == 0:
            shutil.chown(self.directory, "postgres")
            become = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
        initdb = [self.bin / "initdb", "--no-sync", "--no-locale", "-EUTF8", "-Atrust"]
        run([*become, *initdb, "-Upostgres", "data"], cwd=self.directory)
        settings = ["listen_addresses=", "port=5432", "fsync=off", "autovacuum=off", *settings]
        server = [binary or self.bin / "postgres", "-D", "data", "-k", self.directory]
        self._start([*prefix, *become, *server, *(f"-c{each}" for each in settings)], **options)

    @staticmethod
    def installed():
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        require(versions, "needs postgresql; try `sudo make setup`")
        return versions[-1]

    def _answers(self):
        return run([self.bin / "pg_isready", *self.client], status=None).status == 0

    def psql_command(self):
        return [self.bin / "psql", *self.client, "-XqAt", "-vON_ERROR_STOP=1"]

    def sql(self, statements):
        return run(self.psql_command(), input=statements).stdout.strip()

    def pgbench_command(self, *arguments):
        return [self.bin / "pgbench", *self.client, *arguments, "postgres"]

    def pgbench(self, *arguments):
        """Starts pgbench and returns its Process."""
        return Process(self.pgbench_command(*arguments))


class Nginx(Server):
    """Serves the files in `root`, at first only index.html. `pid` is the master's."""

    CONFIGURATION = """
        daemon off; pid nginx.pid; error_log stderr notice; worker_processes {workers};
        events {{}}
        http {{
            access_log off; client_body_temp_path temp; proxy_temp_path temp;
            fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
            {http}
            server {{ listen unix:{socket}; root {root}; }}
        }}
    """

    def __init__(self, http="", workers=2, binary=None, prefix=(), **options):
        """`http` holds directives for the http block, such as "gzip on;"."""
        super().__init__()
        self.root = self.directory / "html"
        self.root.mkdir()
        (self.root / "index.html").write_text("hello\n")
        (self.directory / "nginx.conf").write_text(
            self.CONFIGURATION.format(
                workers=workers, http=http, socket=self.socket, root=self.root
            )
        )
        server = [binary or tool("nginx"), "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]
        self._start([*prefix, *server], **options)
        self.process.wait_for("start worker process ", workers)

    def get(self, path="/index.html", headers=None):
        """The body of a successful response, on a connection of its own."""
        client = http.client.HTTPConnection("localhost")
        with self.connect() as client.sock:
            client.request("GET", path, headers=headers or {})
            response = client.getresponse()
            assert response.status == 200
            return response.read()
