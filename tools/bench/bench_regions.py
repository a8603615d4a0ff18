"""What markers cost, and the llvm-passes preset beside LLVM's own timers."""

import collections
import json
import re
import time
from collections.abc import Sequence
from pathlib import Path

from harness import Summary, build, run, spent, tool
from suite import HERE, Settings, Table, at_most, benchmark, medians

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


def legacy_classes(llc: Path) -> dict[str, str]:
    """The legacy manager's timers have descriptions. Its log has them in the order of our spans."""
    Path("one.ll").write_text("define void @f() { ret void }")
    command = [llc, "-O2", "one.ll", "-o", "/dev/null", "-debug-pass=Executions"]
    log = spent("record", "-o", "one.spent", *PRESET, "--", *command).stderr
    spent("export", "--format", "trace-event", "-o", "one.json", "one.spent")
    events = json.loads(Path("one.json").read_text())["traceEvents"]
    spans = sorted((event["ts"], event["name"]) for event in events if event["ph"] == "X")
    descriptions = re.findall(r"Executing Pass '(.*)' on ", log)
    return {text: name for text, (_, name) in zip(descriptions, spans, strict=True)}


def traced_times(command: Sequence[object], net: bool) -> tuple[dict[str, float], str]:
    report = spent("stat", *PRESET, "--json", "passes.json", "--", *command).stderr
    return {
        row.name: ((row.net_inclusive_ns if net else row.inclusive_ns) or 0) / 1e9
        for row in Summary.load("passes.json").regions
        if row.group != "phases"
    }, report


def compare(command: Sequence[object], classes: dict[str, str]) -> list[dict[str, float]]:
    """The two whole runs; then the passes by LLVM and by us, from those, and from a joint run."""
    began = time.perf_counter()
    theirs = own_times(run([*command, "-time-passes"]).stderr)
    middle = time.perf_counter()
    ours, _ = traced_times(command, net=True)
    whole = {"theirs": middle - began, "ours": time.perf_counter() - middle}
    joint, report = traced_times([*command, "-time-passes"], net=False)
    by_llvm = [
        {name: times.get(classes.get(name, name), 0) for name in theirs} for times in (ours, joint)
    ]
    return [whole, theirs, by_llvm[0], own_times(report), by_llvm[1]]


@benchmark("llvm-passes")
def llvm_passes(settings: Settings) -> Table:
    """the llvm-passes preset beside -time-passes: the whole command, and the costliest passes"""
    write_module(settings)
    columns = ["Command", "Whole command", "Five costliest leaf passes", "Largest difference"]
    table = Table("The llvm-passes preset, as a ratio to -time-passes", [*columns, "In one run"])
    for opt in sorted(Path("/usr/lib").glob("llvm-*/bin/opt")):
        llc = opt.with_name("llc")
        commands: dict[str, tuple[list[object], dict[str, str]]] = {
            "opt": ([opt, "-passes=default<O2>", "raw.ll", "-o", "/dev/null"], {}),
            "llc": ([llc, "-O2", "optimised.ll", "-o", "/dev/null"], legacy_classes(llc)),
        }
        for name, (command, classes) in commands.items():
            rounds = [compare(command, classes) for _ in range(settings.rounds)]
            whole, theirs, ours, joint_theirs, joint_ours = map(medians, zip(*rounds))
            costliest = sorted(theirs, key=theirs.__getitem__, reverse=True)[:5]
            ratios = [ours[each] / theirs[each] for each in costliest]
            table.add(
                f"{name} of {opt.parts[-3]}",
                at_most(whole["ours"] / whole["theirs"], 1.1),
                " ".join(f"{ratio:.2f}" for ratio in ratios),
                at_most(max(abs(ratio - 1) for ratio in ratios), 0.1, "{:.0%}"),
                " ".join(f"{joint_ours[each] / joint_theirs[each]:.2f}" for each in costliest),
            )
            table.notes.append(f"{name} of {opt.parts[-3]}: {', '.join(costliest)}.")
    return table
