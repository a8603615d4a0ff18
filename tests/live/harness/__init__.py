"""What the live tests are written with. docs/testing.md has an example."""

from .machine import BUILD, ROOT, SPENT, require, require_bpf, tool
from .memory import changed_code, mapped_file
from .perf import Perf
from .processes import Process, run, wait_until
from .programs import PROGRAMS, build, library_of, private_copy
from .servers import Nginx, Postgres, Redis
from .summary import Summary
from .tracer import Target, Tracer, attach, launch, regions, report, spent

__all__ = [
    "BUILD",
    "Nginx",
    "PROGRAMS",
    "Perf",
    "Postgres",
    "Process",
    "ROOT",
    "Redis",
    "SPENT",
    "Summary",
    "Target",
    "Tracer",
    "attach",
    "build",
    "changed_code",
    "launch",
    "library_of",
    "mapped_file",
    "private_copy",
    "regions",
    "report",
    "require",
    "require_bpf",
    "run",
    "spent",
    "tool",
    "wait_until",
]
