"""Runs spent: alone, on a command that it launches, or attached to a process."""

import itertools
import signal
import subprocess
from pathlib import Path

from .machine import SPENT, require_bpf
from .processes import Process, run
from .summary import Summary

# gate() of target.h, for a shell.
GATE = "echo ready && cat"

_numbers = itertools.count()


def _new_json_path():
    return Path(f"summary-{next(_numbers)}.json").resolve()


def _summary(path, process, target=None):
    summary = Summary.load(path)
    summary.process, summary.target = process, target
    return summary


def spent(*arguments, **options):
    """Runs spent to its end. Takes the options of run()."""
    if arguments and arguments[0] in ("stat", "record", "top"):
        require_bpf()
    return run([SPENT, *arguments], **options)


def report(*arguments):
    path = _new_json_path()
    return _summary(path, spent("report", *arguments, "--json", path))


def launch(command, *arguments, compare=True, status=0, **options):
    """Returns the Summary of `spent stat ARGUMENTS -- COMMAND`. Takes the options of run().

    The command must end with `status` and, if `compare`, print what it prints untraced.
    """
    command = command if isinstance(command, (list, tuple)) else [command]
    path = _new_json_path()
    traced = spent("stat", *arguments, "--json", path, "--", *command, status=status, **options)
    if compare:
        assert traced.stdout == run(command, status=status, **options).stdout
    return _summary(path, traced, traced)


class Target(Process):
    """A program that has reached gate() of target.h, and waits there."""

    def __init__(self, command, **options):
        super().__init__(command, stdin=subprocess.PIPE, **options)
        self._gates = 1
        self.wait_for("ready\n")

    def step(self, wait=True):
        """Lets it run to its next gate."""
        self.popen.stdin.write(b"\n")
        self.popen.stdin.flush()
        self._gates += 1
        if wait:
            self.wait_for("ready\n", self._gates)

    def release(self):
        """Opens this gate and all later ones."""
        self.popen.stdin.close()
        return self


class Tracer(Process):
    """`spent stat ARGUMENTS` or `spent record ARGUMENTS` in the background, with its probes live.

    `prefix` is a command to run it under. With `wait` false it may still be attaching.
    """

    def __init__(self, *arguments, command="stat", prefix=(), wait=True, **options):
        require_bpf()
        self._json = _new_json_path() if command == "stat" else None
        output = ["--json", self._json] if self._json else []
        super().__init__([*prefix, SPENT, command, *output, *arguments], **options)
        if wait:
            self.wait_for("spent: tracing")

    def follow(self, command):
        """Runs a client to its end, holding it at its gate until its new server has its probes."""
        client = Target(command)
        self.wait_until_idle()
        return client.release().wait()

    def finish(self, status=0):
        """Waits for it to end by itself. Returns the Summary of a `stat`."""
        self.wait(status)
        return _summary(self._json, self) if self._json else None

    def stop(self, number=signal.SIGINT):
        self.signal(number)
        return self.finish()


def attach(command, *arguments, budget="off", compare=True, status=0, **options):
    """Like launch(), but attaches by PID while the program waits at its gate().

    With `budget` None the default one applies.
    """
    require_bpf()
    target = Target(command, **options)
    tracer = Tracer("-p", target.pid, *(["--max-overhead", budget] if budget else []), *arguments)
    target.release().wait(status)
    summary = tracer.finish()
    summary.target = target
    if compare:
        assert target.stdout == run(command, status=status, **options).stdout
    return summary


def regions(*names, module=None):
    """The arguments that select `names`."""
    return [word for name in names for word in ("-r", f"{module}:{name}" if module else name)]
