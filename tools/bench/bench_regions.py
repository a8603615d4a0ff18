"""What markers cost, and the llvm-passes preset beside LLVM's own timers."""

import collections
import re
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from harness import Summary, build, run, spent, tool
from suite import HERE, Settings, Table, at_most, benchmark

MARKERS_IN_A_STEP = 3
PRESET = ["--preset", "llvm-passes"]
NOT_LEAVES = re.compile("Manager|Adaptor|Wrapper|Repeated|Require|Inliner|^Total")


@benchmark("markers")
def markers(settings: Settings) -> Table:
    """the cost of one marker of <spent/mark.h>, untraced and traced"""
    program = build(HERE / "programs" / "markers.c")

    def cost(count: int, traced: bool) -> float:
        command = [program, count]
        prefix = ["stat", "--preset", "markers", "--"]
        times = (spent(*prefix, *command) if traced else run(command)).measured
        return float(times["marked"] - times["bare"]) / count / MARKERS_IN_A_STEP

    costs = settings.medians(
        {
            "untraced": lambda: cost(settings.size(500_000_000), False),
            "traced": lambda: cost(settings.size(500_000), True),
        }
    )
    table = Table("Nanoseconds for one marker", ["Untraced", "Traced"])
    table.add(at_most(costs["untraced"], 1), f"{costs['traced']:.0f}")
    return table


def write_module(settings: Settings) -> None:
    head, name, rest = (HERE / "workloads" / "routines.c").read_text().partition("double NAME")
    copies = [(name + rest).replace("NAME", f"f{i}") for i in range(settings.size(1500))]
    Path("module.c").write_text(head + "".join(copies))
    compiler = [tool("clang"), "-O2", "-S", "-emit-llvm", "module.c"]
    run([*compiler, "-Xclang", "-disable-llvm-passes", "-o", "raw.ll"])
    run([*compiler, "-o", "optimised.ll"])


def own_times(report: str) -> dict[str, float]:
    """Wall seconds by pass, from the pass tables of -time-passes."""
    times: dict[str, float] = collections.defaultdict(float)
    for table in re.split(r"===-+===\n(?=.*\n===-)", report):
        if "pass execution timing" in table.lower().partition("\n")[0]:
            for seconds, name in re.findall(
                r"([\d.]+) \( *[\d.]+%\)  ([A-Za-z].*?)(?: #\d+)?$", table, re.M
            ):
                times[name] += float(seconds)
    return {name: seconds for name, seconds in times.items() if not NOT_LEAVES.search(name)}


def compare(command: Sequence[object], by_name: bool) -> tuple[float, list[float]]:
    """The ratio of the two whole runs, and that of each of the five costliest leaf passes."""
    began = time.perf_counter()
    theirs = own_times(run([*command, "-time-passes"]).stderr)
    middle = time.perf_counter()
    spent("stat", *PRESET, "--json", "passes.json", "--", *command)
    slowdown = (time.perf_counter() - middle) / (middle - began)
    ours = {
        row.name: row.net_inclusive_ns / 1e9
        for row in Summary.load("passes.json").regions
        if not NOT_LEAVES.search(row.name)
    }
    costliest = sorted(theirs, key=theirs.__getitem__, reverse=True)[:5]
    # The legacy manager's timers have descriptions, not class names, so those pair by rank.
    ranked = sorted(ours.values(), reverse=True)
    return slowdown, [
        (ours[name] if by_name else ranked[rank]) / theirs[name]
        for rank, name in enumerate(costliest)
    ]


@benchmark("llvm-passes")
def llvm_passes(settings: Settings) -> Table:
    """the llvm-passes preset beside -time-passes: the whole command, and the costliest passes"""
    write_module(settings)
    columns = ["Command", "Whole command", "Five costliest leaf passes", "Largest difference"]
    table = Table("The llvm-passes preset, as a ratio to -time-passes", columns)
    for opt in sorted(Path("/usr/lib").glob("llvm-*/bin/opt")):
        commands = {
            "opt": [opt, "-passes=default<O2>", "raw.ll", "-o", "/dev/null"],
            "llc": [opt.with_name("llc"), "-O2", "optimised.ll", "-o", "/dev/null"],
        }
        for name, command in commands.items():
            rounds = [compare(command, name == "opt") for _ in range(settings.rounds)]
            ratios = [statistics.median(each) for each in zip(*(passes for _, passes in rounds))]
            table.add(
                f"{name} of {opt.parts[-3]}",
                at_most(statistics.median(slowdown for slowdown, _ in rounds), 1.1),
                " ".join(f"{ratio:.2f}" for ratio in ratios),
                at_most(max(abs(ratio - 1) for ratio in ratios), 0.1, "{:.0%}"),
            )
    return table
