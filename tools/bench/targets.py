"""Programs to trace. Each run attaches first, then times a fixed piece of work, then detaches."""

import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import Process, Redis, Target, build, private_copy, tool, wait_until
from suite import HERE
from tracers import Selection, Untraced


@dataclass
class Filter:
    """A program that waits for its standard input, works through it, and exits."""

    command: Sequence[object]
    selection: Selection
    input: str
    environment: dict[str, str] = field(default_factory=dict)
    output: str | None = None

    def start(self) -> Process:
        # With fixed addresses, hash tables of pointers make the same calls in each run.
        process = Process(
            ["setarch", "-R", *self.command],
            env={"LD_LIBRARY_PATH": str(self.selection.file.parent), **self.environment},
            stdin=subprocess.PIPE,
        )

        def reading() -> bool:
            assert process.status is None, str(process)
            return Path(f"/proc/{process.pid}/syscall").read_text().startswith("0 0x0 ")

        wait_until(reading, "the program to wait for its input")
        return process

    def seconds(self, tracer: Untraced) -> float:
        process = self.start()
        tracer.start(process.pid, self.selection)
        start = time.perf_counter()
        with process.popen.stdin as pipe:
            pipe.write(self.input.encode())
        process.wait()
        elapsed = time.perf_counter() - start
        tracer.stop()
        self.output = self.output or process.stdout
        assert process.stdout == self.output, "tracing changed the program's output"
        return elapsed


class LoadedRedis:
    """A new server for each run, under `redis-benchmark ARGUMENTS`."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments
        self.selection = Selection(private_copy(tool("redis-server")))

    def seconds(self, tracer: Untraced) -> float:
        with Redis(binary=self.selection.file) as server:
            tracer.start(server.pid, self.selection)
            start = time.perf_counter()
            self.client = server.benchmark(*self.arguments).wait()
            elapsed = time.perf_counter() - start
            tracer.stop()
            self.commands: dict[str, int] = server.command_calls()
        return elapsed


@dataclass
class Calls:
    """programs/calls.c, which calls `function` in a loop and times that loop itself."""

    function: str
    count: int
    flags: Sequence[str] = ("-fcf-protection=none",)
    threads: int = 1
    glob: str | None = None

    @property
    def program(self) -> Path:
        return Path(build(HERE / "programs" / "calls.c", *self.flags))

    @property
    def command(self) -> list[object]:
        return [self.program, self.function, self.count, self.threads]

    @property
    def selection(self) -> Selection:
        return Selection(self.program, self.glob or self.function)

    def seconds(self, tracer: Untraced) -> float:
        target = Target(self.command)
        tracer.start(target.pid, self.selection)
        target.step()
        tracer.stop()
        self.measured: dict[str, int] = target.release().wait().measured
        return self.measured["elapsed_ns"] / 1e9
