"""perf, as an oracle of the share of CPU time that a function takes."""

import functools
import re
import signal
from collections import namedtuple
from pathlib import Path

from .machine import tool
from .memory import code_mappings
from .processes import Process, run, wait_until

# `address` is in the file at `path`.
Frame = namedtuple("Frame", "address name path")


class Perf(Process):
    """Samples the stacks of `pids` from now until stop()."""

    def __init__(self, pids):
        self._mappings = [mapping for pid in pids for mapping in code_mappings(pid)]
        sampling = ["-e", "cpu-clock", "-F", 401, "--call-graph", "dwarf,32768", "-k", "monotonic"]
        output = ["--no-bpf-event", "--no-buildid", "-m", "16M", "-o", "perf.data"]
        super().__init__(
            [tool("perf"), "record", *sampling, *output, "-p", ",".join(map(str, pids))]
        )
        wait_until(lambda: Path("perf.data").exists() and Path("perf.data").stat().st_size)

    def stop(self, start_ns, duration_ns):
        """Returns the Samples of that time, which is on the monotonic clock."""
        self.signal(signal.SIGINT)
        self.wait(None)
        window = f"{start_ns / 1e9:.6f},{(start_ns + duration_ns) / 1e9:.6f}"
        listing = ["--no-inline", "--time", window, "-F", "tid,ip,sym,dso"]
        text = run(["perf", "script", *listing], env={"DEBUGINFOD_URLS": ""}).stdout
        return Samples(list(map(self._in_file, _frames(one))) for one in text.strip().split("\n\n"))

    def _in_file(self, frame):
        """Some versions of perf give the address in the process instead."""
        for start, end, offset, path in self._mappings:
            if path == frame.path and start <= frame.address < end:
                return frame._replace(address=frame.address - start + offset)
        return frame


def _frames(text):
    found = re.findall(r"^\s+([0-9a-f]+) (.*?)(?:@.*)? \((/.*)\)$", text, re.MULTILINE)
    return [Frame(int(address, 16), name, path) for address, name, path in found]


@functools.cache
def _functions(path):
    text = run(["readelf", "--debug-dump=frames,no-follow-links", path]).stdout
    return [range(int(a, 16), int(b, 16)) for a, b in re.findall(r"pc=(\w+)\.\.(\w+)", text)]


def _reached_by_jumps(path, address):
    """The function at `address` and those that it leads to by direct tail calls, as ranges."""
    found, pending = [], [address]
    while pending:
        address = pending.pop()
        if any(address in function for function in found):
            continue
        for function in (each for each in _functions(path) if address in each):
            found.append(function)
            limits = [f"--start-address={function.start}", f"--stop-address={function.stop}"]
            code = run(["objdump", "-d", *limits, path]).stdout
            pending += [int(target, 16) for target in re.findall(r"\tj\w+ +(\w+) <", code)]
    return found


class Samples(list):
    """Each is a list of Frames, innermost first."""

    def share(self, name):
        """The least and the most that the function can have had, with what it calls.

        A tail call takes its caller off the stack, though that call has not ended. So a sample in
        a function that `name` jumps to may be its own, or another caller's.
        """
        own = [frame for stack in self for frame in stack if frame.name == name]
        if not own:
            return 0, 1
        path = own[0].path
        functions = _reached_by_jumps(path, own[0].address)

        def share_with(belongs):
            return sum(any(map(belongs, stack)) for stack in self) / len(self)

        return share_with(lambda frame: frame.name == name), share_with(
            lambda frame: frame.path == path and any(frame.address in each for each in functions)
        )
