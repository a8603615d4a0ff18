"""Runs the benchmarks of the bench_*.py files beside this one, and prints Markdown."""

import argparse
import contextlib
import importlib
import os
import platform
import re
import shlex
import sys
import tempfile
import traceback
from pathlib import Path

import pytest
from harness import processes
from suite import BENCHMARKS, HERE, PARTS, Benchmark, Settings


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    parser.add_argument("names", nargs="*", help="the benchmarks to run; by default all")
    parser.add_argument("--list", action="store_true", help="name the benchmarks")
    parser.add_argument("--quick", action="store_true", help="one round, a fifth of the work")
    parser.add_argument("--rounds", type=int, help="how many to take the median of; by default 3")
    parser.add_argument("--spent", default="", help="more arguments, as in --spent=--exact-sites")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(BENCHMARKS) - set(PARTS):
        parser.error(f"no benchmark is called {name}; --list names them")
    return arguments


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{models[0]}, {len(models)} cores, Linux {platform.release()}"


def run_one(function: Benchmark, settings: Settings) -> bool:
    with tempfile.TemporaryDirectory(prefix="spent-") as scratch, contextlib.chdir(scratch):
        try:
            print(function(settings).markdown(), flush=True)
            return True
        except (AssertionError, pytest.skip.Exception, pytest.fail.Exception):
            traceback.print_exc()
            return False
        finally:
            processes.end_all()


def main() -> int:
    for path in sorted(HERE.glob("bench_*.py")):
        importlib.import_module(path.stem)
    arguments = parse_arguments()
    known = BENCHMARKS | PARTS
    if arguments.list:
        for name, function in known.items():
            print(f"{name:16}{function.__doc__}")
        return 0
    rounds = arguments.rounds or (1 if arguments.quick else 3)
    settings = Settings(arguments.quick, rounds, shlex.split(arguments.spent))
    print(f"{describe_machine()}; load {os.getloadavg()[0]:.1f}; median of {rounds}.\n")
    failed = [name for name in arguments.names or BENCHMARKS if not run_one(known[name], settings)]
    if failed:
        print(f"bench: could not run {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
