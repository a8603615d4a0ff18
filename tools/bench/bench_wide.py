"""Real programs with all their exported functions traced and no budget, beside the baseline."""

import functools
import statistics
from collections.abc import Callable
from pathlib import Path

from harness import build, library_of, private_copy, run, tool
from suite import HERE, PARTS, Settings, Table, at_most, benchmark
from targets import Filter, LoadedRedis
from tracers import Baseline, Selection, Spent, Untraced

Workload = Filter | LoadedRedis
WORKLOADS = HERE / "workloads"
REDIS_COMMANDS = ["set", "get", "incr", "lpush", "rpop", "sadd", "hset", "zadd"]
COLUMNS = ["Program", "Calls", "Untraced", "Baseline adds", "spent adds", "Ratio"]
COLUMNS += ["Unmeasured", "Lost", "Equal counts"]


def private_library(program: str, prefix: str) -> Selection:
    return Selection(private_copy(library_of(tool(program), prefix)))


def sqlite(settings: Settings) -> Filter:
    size = settings.size(4000)
    script = (WORKLOADS / "shop.sql").read_text().replace("SIZE", str(size))
    script += "".join(f"SELECT * FROM purchase WHERE customer = {i};\n" for i in range(size // 20))
    return Filter([tool("sqlite3"), "-batch"], private_library("sqlite3", "libsqlite3"), script)


def redis(settings: Settings) -> LoadedRedis:
    return LoadedRedis("-n", settings.size(1600), "-r", 10000, "-t", ",".join(REDIS_COMMANDS))


def words(size: int, repeats: int) -> Filter:
    python = private_copy(tool("python3"))
    environment = {"PYTHONHOME": "/usr", "PYTHONHASHSEED": "0"}
    command = [python, "-S", WORKLOADS / "words.py"]
    return Filter(command, Selection(python), f"{size} {repeats}", environment)


def cpython(settings: Settings) -> Filter:
    return words(settings.size(8000), 1)


def llc(settings: Settings) -> Filter:
    head, name, rest = (WORKLOADS / "routines.c").read_text().partition("double NAME")
    copies = [(name + rest).replace("NAME", f"f{i}") for i in range(settings.size(20))]
    compiler = [tool("clang"), "-O2", "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
    module = run(compiler, input=head + "".join(copies)).stdout
    return Filter([tool("llc"), "-O2"], private_library("llc", "libLLVM"), module)


def duktape(settings: Settings) -> Filter:
    """Built as Ubuntu and Fedora build their libraries."""
    flags = ["-fcf-protection", "-fstack-protector-strong", "-fPIC", "-shared", "-g0", "-s", "-lm"]
    name = "libjavascript.so"
    library = build("/usr/share/duktape/duktape.c", *flags, f"-Wl,-soname,{name}", name=name)
    script = (WORKLOADS / "words.js").read_text().replace("SIZE", str(settings.size(2000)))
    return Filter([build(HERE / "programs" / "javascript.c", library)], Selection(library), script)


def count_pairs(workload: Workload, baseline: Baseline, spent: Spent) -> list[tuple[str, int, int]]:
    """Each function's name, its calls by spent, and its calls by the reference."""
    if isinstance(workload, LoadedRedis):
        # Timers and batching make two runs differ, so the server's own counts are the check.
        return [
            (name, spent.calls.get(f"{name}Command", 0), workload.commands[name])
            for name in REDIS_COMMANDS
        ]
    ours = {hex(int(row.address, 16)): row.calls for row in spent.summary.regions}
    return [(baseline.names[at], ours.get(at, 0), calls) for at, calls in baseline.calls.items()]


def compare_counts(table: Table, title: str, pairs: list[tuple[str, int, int]]) -> str:
    unequal = [f"{name} {ours} / {theirs}" for name, ours, theirs in pairs if ours != theirs]
    if unequal:
        table.notes.append(
            f"{title}, calls by spent / by the reference: {', '.join(unequal[:10])}."
        )
    return f"{len(pairs) - len(unequal)} of {len(pairs)}"


def measure(
    table: Table, title: str, workload: Workload, limit: float, settings: Settings
) -> float:
    """Adds the workload's row, and returns its ratio."""
    baseline, spent = Baseline(), Spent(settings)
    tracers = {"untraced": Untraced(), "baseline": baseline, "spent": spent}
    seconds = settings.medians(
        {name: functools.partial(workload.seconds, tracer) for name, tracer in tracers.items()}
    )
    theirs, ours = (seconds[name] - seconds["untraced"] for name in ("baseline", "spent"))
    calls = sum(spent.calls.values())
    unmeasured = sum(row.unmeasured for row in spent.summary.regions)
    table.add(
        title,
        f"{calls:,}",
        f"{seconds['untraced']:.3f} s",
        f"{theirs:.2f} s",
        f"{ours:.2f} s",
        at_most(ours / theirs, limit),
        at_most(unmeasured / calls, 0.001, "{:.3%}"),
        at_most(spent.summary.events.lost, 0, "{}"),
        compare_counts(table, title, count_pairs(workload, baseline, spent)),
    )
    return ours / theirs


PROGRAMS: dict[str, Callable[[Settings], Workload]] = {
    "SQLite": sqlite,
    "Redis": redis,
    "CPython": cpython,
    "llc": llc,
}


def measure_programs(titles: list[str], settings: Settings) -> Table:
    table = Table("Time added with all exported functions traced", COLUMNS)
    ratios = [measure(table, title, PROGRAMS[title](settings), 0.8, settings) for title in titles]
    if len(ratios) > 1:
        table.add("Geometric mean", *[""] * 4, at_most(statistics.geometric_mean(ratios), 0.5))
    return table


@benchmark("wide")
def wide(settings: Settings) -> Table:
    """SQLite, Redis, CPython and llc, with all exported functions traced"""
    return measure_programs(list(PROGRAMS), settings)


@benchmark("cf-protection")
def cf_protection(settings: Settings) -> Table:
    """the same for a JavaScript engine built with -fcf-protection"""
    assert Path("/usr/share/duktape").exists(), "needs duktape-dev; try `sudo make setup`"
    table = Table("The same with -fcf-protection", COLUMNS)
    measure(table, "Duktape", duktape(settings), 0.3, settings)
    return table


for program in PROGRAMS:
    PARTS[program.lower()] = functools.partial(measure_programs, [program])
    PARTS[program.lower()].__doc__ = f"the {program} row of wide"
