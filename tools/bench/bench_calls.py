"""One hot function at a time: its cost beside the peers, on two threads, and net of the probes."""

import functools
import re

from harness import run, tool
from suite import Settings, Table, at_most, benchmark
from targets import Calls
from tracers import Bpftrace, Funclatency, Spent, Untraced

HARDENED = ("-fcf-protection", "-fstack-protector-strong")


def first_instructions(calls: Calls) -> str:
    listing = run(
        ["objdump", "--no-show-raw-insn", f"--disassemble={calls.function}", calls.program]
    )
    return "; ".join(re.findall(r"^ +[0-9a-f]+:\t(\w+)", listing.stdout, re.MULTILINE)[:2])


def counted_seconds(calls: Calls, tracer: Untraced) -> float:
    """A tracer that missed calls would look cheap."""
    seconds = calls.seconds(tracer)
    assert tracer.calls == {calls.function: calls.count * calls.threads}, (tracer, tracer.calls)
    return seconds


def uftrace_seconds(calls: Calls) -> float:
    """uftrace cannot attach: it starts the program, and patches a call into the function."""
    options = ["--no-libcall", "--no-event", "-P", f"^{calls.function}$"]
    process = run([tool("uftrace"), "record", *options, *calls.command])
    report = run([tool("uftrace"), "report", "--no-pager"], status=None).stdout
    traced = re.search(rf"\b{calls.count} +{calls.function}$", report, re.MULTILINE)
    return float(process.measured["elapsed_ns"] / 1e9) if traced else float("nan")


def added_microseconds(calls: Calls, spent: Spent, settings: Settings) -> dict[str, float]:
    seconds = settings.medians(
        {
            "untraced": lambda: calls.seconds(Untraced()),
            "spent": lambda: counted_seconds(calls, spent),
            "funclatency": lambda: counted_seconds(calls, Funclatency()),
            "bpftrace": lambda: counted_seconds(calls, Bpftrace()),
            "uftrace": lambda: uftrace_seconds(calls),
        }
    )
    untraced = seconds.pop("untraced")
    return {name: (each - untraced) / calls.count * 1e6 for name, each in seconds.items()}


@benchmark("per-call")
def per_call(settings: Settings) -> Table:
    """the cost of one call beside funclatency, bpftrace and uftrace, with the cases that we lose"""
    columns = ["Function", "Begins", "spent", "funclatency", "bpftrace", "uftrace"]
    table = Table("Microseconds added to a call", [*columns, "spent / best uprobe peer"])
    few, many = settings.size(200_000), settings.size(1_000_000)
    cases: list[tuple[str, Calls, list[str], float | None]] = [
        ("Hardened, with a stack check", Calls("guarded", few, HARDENED), [], 0.25),
        ("Calls others", Calls("caller", many), [], 1.0),
        ("The same with --exact-sites", Calls("caller", few), ["--exact-sites"], None),
        ("Two-instruction leaf", Calls("leaf", few), [], None),
    ]
    for title, calls, arguments, limit in cases:
        added = added_microseconds(calls, Spent(settings, *arguments), settings)
        ratio = added["spent"] / min(added["funclatency"], added["bpftrace"])
        cells = [f"{each:.2f}".replace("nan", "cannot") for each in added.values()]
        verdict = at_most(ratio, limit) if limit else f"{ratio:.2f}"
        table.add(title, first_instructions(calls), *cells, verdict)
    return table


@benchmark("threads")
def threads(settings: Settings) -> Table:
    """the cost of a call on two busy threads, against one"""
    count = settings.size(1_000_000)

    def cost(thread_count: int, clock: str, tracer: Untraced) -> float:
        calls = Calls("caller", count, threads=thread_count)
        calls.seconds(tracer)
        return calls.measured[clock] / count / (thread_count if clock == "cpu_ns" else 1) / 1e3

    table = Table("Microseconds a call, by threads", ["Tracer", "Clock", "One", "Two", "Ratio"])
    for name, tracer in ("spent", Spent(settings)), ("funclatency", Funclatency()):
        for title, clock in ("wall", "elapsed_ns"), ("CPU", "cpu_ns"):
            turns = {str(n): functools.partial(cost, n, clock, tracer) for n in (1, 2)}
            one, two = settings.medians(turns).values()
            ratio = at_most(two / one, 1.15) if name == "spent" else f"{two / one:.2f}"
            table.add(name, title, f"{one:.2f}", f"{two:.2f}", ratio)
    return table


@benchmark("net")
def net(settings: Settings) -> Table:
    """the net time of a parent of 100,000 traced 10 µs calls, against its untraced time"""
    calls, spent = Calls("slice", settings.size(100_000), glob="*slice"), Spent(settings)
    seconds = settings.medians(
        {
            "Untraced": lambda: calls.seconds(Untraced()),
            "Traced": lambda: calls.seconds(spent),
            "Net": lambda: float(spent.summary.row("loop_slice").net_inclusive_ns / 1e9),
        }
    )
    table = Table(f"A parent of {calls.count:,} traced calls", [*seconds, "Error"])
    error = abs(seconds["Net"] / seconds["Untraced"] - 1)
    table.add(*(f"{each:.3f} s" for each in seconds.values()), at_most(error, 0.05, "{:.1%}"))
    return table
