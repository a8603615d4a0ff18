"""spent and its peers behind one face: each attaches to a PID, and counts the calls it saw."""

import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BUILD, Process, Tracer, require_bpf, tool
from suite import Settings


@dataclass(frozen=True)
class Selection:
    """Functions of a file that only the benchmark maps."""

    file: Path
    glob: str = "*"

    def arguments(self) -> list[str]:
        return ["-r", f"{self.file.name}:{self.glob}"]


class Untraced:
    """The interface. After stop(), `calls` has the calls of each function in the last run."""

    def __init__(self) -> None:
        self.calls: dict[str, int] = {}

    def start(self, pid: int, selection: Selection) -> None:
        """Returns with the probes live."""

    def stop(self) -> None:
        """Returns with the probes gone."""


class Spent(Untraced):
    def __init__(self, settings: Settings, *arguments: str, budget: str = "off") -> None:
        super().__init__()
        self.arguments = [*arguments, "--max-overhead", budget, *settings.spent_arguments]

    def start(self, pid: int, selection: Selection) -> None:
        self.process = Tracer("-p", pid, *selection.arguments(), *self.arguments)

    def detach(self) -> None:
        self.process.signal(signal.SIGINT)
        self.process.wait()

    def stop(self) -> None:
        self.detach()
        self.summary: Any = self.process.finish()
        self.calls = self.summary.calls()


class Peer(Untraced):
    live: str

    def command(self, pid: int, selection: Selection) -> list[object]:
        raise NotImplementedError

    def count(self, output: str) -> dict[str, int]:
        raise NotImplementedError

    def start(self, pid: int, selection: Selection) -> None:
        require_bpf()
        self.selection = selection
        self.process = Process(self.command(pid, selection))
        self.process.wait_for(self.live)

    def stop(self) -> None:
        self.process.signal(signal.SIGINT)
        self.calls = self.count(self.process.wait().stdout)


class Baseline(Peer):
    live = "baseline: tracing"

    def command(self, pid: int, selection: Selection) -> list[object]:
        program = BUILD / "bench" / "baseline"
        return [program, f"{program}.bpf.o", pid, selection.file, selection.glob]

    def count(self, output: str) -> dict[str, int]:
        """By address, since names repeat and demanglers spell them differently."""
        lines = [line.split() for line in output.splitlines()]
        self.names = {f"0x{address}": name for address, _, name in lines}
        return {f"0x{address}": int(calls) for address, calls, _ in lines}


class Funclatency(Peer):
    live = "Tracing"

    def command(self, pid: int, selection: Selection) -> list[object]:
        return ["stdbuf", "-oL", tool("funclatency"), "-p", pid, f":{selection.glob}"]

    def count(self, output: str) -> dict[str, int]:
        return {self.selection.glob: sum(map(int, re.findall(r"-> \d+ +: (\d+)", output)))}


class Bpftrace(Peer):
    # Its own "Attaching" comes too early; a timer fires only once all probes are in.
    live = "probes are live"

    def command(self, pid: int, selection: Selection) -> list[object]:
        site = f"{selection.file}:{selection.glob}"
        script = f"""
            interval:ms:20 /!@said/ {{ @said = 1; printf("{self.live}\\n"); }}
            uprobe:{site} {{ @start[tid] = nsecs; }}
            uretprobe:{site} /@start[tid]/ {{
                @ns = stats(nsecs - @start[tid]);
                delete(@start[tid]);
            }}"""
        return [tool("bpftrace"), "-B", "line", "-p", pid, "-e", script]

    def count(self, output: str) -> dict[str, int]:
        return {self.selection.glob: sum(map(int, re.findall(r"@ns: count (\d+)", output)))}
