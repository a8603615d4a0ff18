"""Child processes that cannot hang a test or outlive it."""

import contextlib
import os
import re
import select
import signal
import subprocess
import tempfile
import time
from pathlib import Path

# Only a failing test waits this long.
TIMEOUT = float(os.environ.get("SPENT_TEST_TIMEOUT", 120))
SYS_POLL = 7

_started = []


def wait_until(condition, what="a condition"):
    """Polls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.002)
    return result


def _text(file):
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), size, 0).decode(errors="surrogateescape")


class Process:
    """A command in a process group of its own, whose output can be read at any time."""

    def __init__(self, command, env=None, stdin=subprocess.DEVNULL, **popen):
        words = command if isinstance(command, (list, tuple)) else [command]
        self.command = [str(word) for word in words]
        self._out = tempfile.TemporaryFile("a+b")
        self._err = tempfile.TemporaryFile("a+b")
        self.popen = subprocess.Popen(
            self.command,
            stdin=stdin,
            env={**os.environ, **(env or {})},
            **{"stdout": self._out, "stderr": self._err, "process_group": 0, **popen},
        )
        self.pid = self.popen.pid
        _started.append(self)

    @property
    def stdout(self):
        return _text(self._out)

    @property
    def stderr(self):
        return _text(self._err)

    @property
    def status(self):
        """None while it runs; minus the signal's number if one ended it."""
        return self.popen.poll()

    @property
    def measured(self):
        """The numbers that the program gave to measured() of target.h, by name."""
        pairs = re.findall(r"^measured (\S+) (\d+)$", self.stderr, re.MULTILINE)
        return {name: int(value) for name, value in pairs}

    def children(self):
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        return [int(pid) for path in lists for pid in path.read_text().split()]

    def wait_for(self, text, count=1):
        """Waits until the process has printed `text`, on either stream, `count` times."""

        def printed():
            ended = self.status is not None
            found = (self.stdout + self.stderr).count(text) >= count
            assert found or not ended, f"ended without printing {text!r}: {self}"
            return found

        wait_until(printed, f"{text!r} from {self.command}")

    def state(self, name):
        """A field of /proc/PID/status."""
        return re.search(rf"\b{name}:\s*(\w+)", Path(f"/proc/{self.pid}/status").read_text())[1]

    def wait_until_idle(self):
        """Until it has slept in poll() five times, as spent does once it has caught up."""
        sleeps = set()

        def idle():
            assert self.status is None, str(self)
            if Path(f"/proc/{self.pid}/syscall").read_text().split()[0] == str(SYS_POLL):
                sleeps.add(self.state("voluntary_ctxt_switches"))
            return len(sleeps) >= 5

        wait_until(idle, f"{self.command} to be idle")

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, status=0):
        """Waits for the end, and checks the exit status unless `status` is None."""
        if self.status is None:
            # Popen's own time-out polls, which would blur the benchmarks' clock.
            with open(os.pidfd_open(self.pid)) as ended:
                assert select.select([ended], [], [], TIMEOUT)[0], f"did not end: {self}"
            self.popen.wait()
        assert status is None or self.status == status, str(self)
        return self

    def kill(self):
        """Ends the process, with all others in its group."""
        if self.popen.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.popen.kill()
            self.popen.wait()

    def close(self):
        self.kill()
        for file in filter(None, (self._out, self._err, self.popen.stdin)):
            with contextlib.suppress(BrokenPipeError):
                file.close()

    def __str__(self):
        return (
            f"{' '.join(self.command)}\nstatus {self.status}\n"
            f"stdout: {self.stdout[-2000:]}\nstderr: {self.stderr[-4000:]}"
        )


@contextlib.contextmanager
def standard_input(text):
    with tempfile.TemporaryFile("w+") as file:
        file.write(text)
        file.seek(0)
        yield file


def run(command, status=0, input="", **options):
    """Runs `command` to its end, checks its status unless that is None, and returns the Process."""
    with standard_input(input) as file:
        return Process(command, stdin=file, **options).wait(status)


def keep(process):
    """Exempts `process` from end_all(): its owner closes it."""
    _started.remove(process)
    return process


def end_all():
    while _started:
        _started.pop().close()
