"""Where things are, and what this machine allows."""

import ctypes
import functools
import os
import shutil
import struct
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("SPENT_BUILD", ROOT / "build"))
SPENT = BUILD / "spent"

SYS_BPF, BPF_MAP_CREATE, BPF_MAP_TYPE_RINGBUF = 321, 0, 27


def require(condition, reason):
    """Skips the test unless `condition` holds. In CI nothing may be skipped, so it fails there."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def _bpf_obstacle():
    """Asks the kernel, not spent: a fault in spent must not turn its tests into skips."""
    if not os.path.isdir("/sys/bus/event_source/devices/uprobe"):
        return "this kernel has no uprobes"
    attributes = struct.pack("4I", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096)
    ring = ctypes.CDLL(None, use_errno=True).syscall(
        SYS_BPF, BPF_MAP_CREATE, attributes, len(attributes)
    )
    if ring < 0:
        return f"bpf(): {os.strerror(ctypes.get_errno())}"
    os.close(ring)
    return None if os.geteuid() == 0 else "not root"


def require_bpf():
    require(not _bpf_obstacle(), f"needs BPF ({_bpf_obstacle()}); try `sudo make test`")


def tool(name):
    """The path of a program that the test needs: the distribution's, before any other in PATH."""
    path = shutil.which(name, path="/usr/bin:/usr/sbin:" + os.environ["PATH"])
    require(path, f"needs {name}; try `sudo make setup`")
    return path
