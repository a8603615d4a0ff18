"""Compares the code in a process with the files that it came from."""

import fnmatch
import os
from pathlib import Path


def code_mappings(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions, offset, _, inode, *path = line.split(maxsplit=5)
        if "x" in permissions and inode != "0":
            start, end = (int(address, 16) for address in span.split("-"))
            yield start, end, int(offset, 16), path[0]


def mapped_file(pid, pattern):
    """The path of the one file with code in `pid` whose base name matches `pattern`."""
    paths = {path for *_, path in code_mappings(pid)}
    (path,) = (path for path in paths if fnmatch.fnmatch(os.path.basename(path), pattern))
    return Path(path)


def changed_code(pid):
    """Lists (path, file offset) for each byte of code in `pid` that differs from its file."""
    changes = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, offset, path in code_mappings(pid):
            with open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file:
                original = os.pread(file.fileno(), end - start, offset)
            current = os.pread(memory.fileno(), len(original), start)
            if current != original:
                pairs = enumerate(zip(original, current, strict=True))
                changes += [(path, offset + i) for i, (was, now) in pairs if was != now]
    return changes
