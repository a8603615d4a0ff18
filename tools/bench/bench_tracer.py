"""What the tracer itself costs: starting, stopping, draining, and reporting."""

import re
import statistics
import time
from pathlib import Path

from bench_wide import llc
from harness import SPENT, Process, Target, report, run, spent, tool
from suite import Settings, Table, at_least, at_most, benchmark
from targets import Calls
from tracers import Baseline, Bpftrace, Funclatency, Selection, Spent, Untraced

TREE = ["branchy", "caller", "guarded", "fill", "leaf"]
MEGABYTE = 1 << 20


def start_and_stop(tracer: Untraced, pid: int, selection: Selection) -> tuple[float, float]:
    began = time.perf_counter()
    tracer.start(pid, selection)
    live = time.perf_counter()
    (tracer.detach if isinstance(tracer, Spent) else tracer.stop)()
    return live - began, time.perf_counter() - live


@benchmark("attach")
def attach(settings: Settings) -> Table:
    """from start to live, and from SIGINT to exit: one function, and all of libLLVM"""
    table = Table("Seconds to start and to stop", ["Selection", "Tracer", "Start", "Stop"])
    calls, compiler = Calls("caller", 1), llc(settings)
    cases: list[tuple[str, Process, Selection, float, list[Untraced]]] = [
        ("One function", Target(calls.command), calls.selection, 0.1, [Funclatency(), Bpftrace()]),
        ("All of libLLVM", compiler.start(), compiler.selection, 1.5, [Baseline()]),
    ]
    for title, target, selection, limit, peers in cases:
        for tracer in [Spent(settings), *peers]:
            rounds = [start_and_stop(tracer, target.pid, selection) for _ in range(settings.rounds)]
            times: list[float] = [statistics.median(column) for column in zip(*rounds)]
            ours = isinstance(tracer, Spent)
            cells = (at_most(each, limit, "{:.3f}") if ours else f"{each:.3f}" for each in times)
            table.add(title, type(tracer).__name__.lower(), *cells)
    return table


def cpu_seconds(pid: int) -> float:
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def resident_beside_rings(pid: int) -> int:
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    mappings = re.findall(r"^([0-9a-f]+-.*)\n(?:.*\n)*?Rss: +(\d+)", smaps, re.MULTILINE)
    return sum(int(size) * 1024 for name, size in mappings if "bpf-map" not in name)


@benchmark("drain")
def drain(settings: Settings) -> Table:
    """the tracer's own CPU time and memory while one hot function is traced"""
    calls, tracer = Calls("caller", settings.size(5_000_000)), Spent(settings)
    target = Target(calls.command)
    tracer.start(target.pid, calls.selection)
    before = cpu_seconds(tracer.process.pid)
    target.step()
    used = cpu_seconds(tracer.process.pid) - before
    memory = resident_beside_rings(tracer.process.pid)
    tracer.stop()
    events = tracer.summary.events.recorded
    columns = ["Events", "Share of a core at a million a second", "MB beside the rings"]
    table = Table("The tracer's own cost", columns)
    share = at_most(used / events * 1e6, 0.1, "{:.1%}")
    table.add(f"{events:,}", share, at_most(memory / MEGABYTE, 64, "{:.0f}"))
    return table


def record_both(count: int) -> int:
    """Records the same calls in calls.spent and uftrace.data, and returns their number."""
    selectors = [word for name in TREE for word in ("-r", f"calls:{name}")]
    spent("record", "-o", "calls.spent", *selectors, "--", *Calls("branchy", count).command)
    instrumented = Calls("branchy", count, ["-fpatchable-function-entry=5"])
    patches = [f"--patch=^{name}$" for name in TREE]
    run([tool("uftrace"), "record", "--no-libcall", "--no-event", *patches, *instrumented.command])
    ours: dict[str, int] = report("calls.spent").calls()
    listing = run([tool("uftrace"), "report", "--no-pager"]).stdout
    theirs = {name: int(n) for n, name in re.findall(r"(\d+) +(\w+)$", listing, re.MULTILINE)}
    assert ours == theirs, f"the recordings differ: {ours} and {theirs}"
    return sum(ours.values())


def command_seconds(*command: object) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


@benchmark("report")
def report_speed(settings: Settings) -> Table:
    """`spent report` and the size of its recording, beside uftrace on the same calls"""
    calls = record_both(settings.size(500_000))
    ours, theirs = settings.medians(
        {
            "spent": lambda: command_seconds(SPENT, "report", "calls.spent"),
            "uftrace": lambda: command_seconds(tool("uftrace"), "report", "--no-pager"),
        }
    ).values()
    our_size = Path("calls.spent").stat().st_size / MEGABYTE
    their_size = sum(file.stat().st_size for file in Path("uftrace.data").iterdir()) / MEGABYTE
    table = Table(f"A report of {calls:,} calls", ["", "spent", "uftrace", "Ratio"])
    table.add("Speed", f"{ours:.3f} s", f"{theirs:.3f} s", at_least(theirs / ours, 2, "{:.1f}×"))
    table.add(
        "Size", f"{our_size:.1f} MB", f"{their_size:.1f} MB", at_most(our_size / their_size, 0.4)
    )
    return table


@benchmark("report-memory")
def report_memory(settings: Settings) -> Table:
    """the peak memory of `spent report` on a million events, and on 100 million"""
    table = Table("A report's memory", ["Events", "Recording", "Seconds", "Peak"])
    for count in 500_000, 5_000_000 if settings.quick else 50_000_000:
        path = Path(f"{count}.spent")
        spent("record", "-o", path, "-r", "calls:caller", "--", *Calls("caller", count).command)
        timed = run([tool("time"), "-f", "%e %M", SPENT, "report", path])
        seconds, kilobytes = timed.stderr.split()[-2:]
        size = f"{path.stat().st_size / MEGABYTE:.1f} MB"
        events = report(path).events.recorded
        table.add(f"{events:,}", size, seconds, f"{int(kilobytes) / 1024:.1f} MB")
    return table
