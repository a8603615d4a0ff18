"""Call counts from valgrind's callgrind, which sees every instruction."""

import collections
import os
from pathlib import Path

from .machine import tool
from .processes import run


def _entry_points(file):
    """The names of each function by its address, less the cold parts that are jumped to."""
    listing = run(["nm", "--defined-only", file]).stdout
    listing += run(["nm", "--defined-only", "--without-symbol-versions", "-D", file]).stdout
    symbols = (line.split() for line in listing.splitlines())
    return {
        int(at, 16): name for at, kind, name in symbols if kind in "TtW" and ".cold" not in name
    }


def callgrind_calls(command, file, **options):
    """Runs `command`, and returns the calls of each function of `file`, by (address, a name)."""
    flags = ["--dump-instr=yes", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no"]
    valgrind = [tool("valgrind"), "--tool=callgrind", "--callgrind-out-file=callgrind.out", *flags]
    run([*valgrind, "--trace-children=yes", *command], **options)
    names, calls = _entry_points(file), collections.Counter()
    caller_object = callee_object = None
    for line in Path("callgrind.out").read_text().splitlines():
        key, _, value = line.partition("=")
        if key == "ob":
            caller_object = value
        elif key == "cob":
            callee_object = value
        elif key == "calls":
            # Callgrind also takes a jump into the middle of another function for a call.
            count, address = (int(word, 0) for word in value.split()[:2])
            if (callee_object or caller_object) == os.path.realpath(file) and address in names:
                calls[address, names[address]] += count
            callee_object = None
    return dict(calls)
