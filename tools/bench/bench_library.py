"""What the library's region table costs."""

from functools import partial

from harness import BUILD, build, run
from suite import HERE, Settings, Table, at_most, benchmark


@benchmark("table")
def region_table(settings: Settings) -> Table:
    """a start and a stop in the region table of libspent.so, without the caller's clock"""
    program = build(HERE / "programs" / "table.c", BUILD / "libspent.so", f"-Wl,-rpath,{BUILD}")
    pairs = settings.size(20_000_000)

    def cost(regions: int) -> float:
        return float(run([program, pairs, regions]).measured["pairs"]) / pairs

    costs = settings.medians({str(count): partial(cost, count) for count in (1, 30, 1000)})
    table = Table("Nanoseconds for a start and a stop", ["Regions in turn", "Pair"])
    for regions, nanoseconds in costs.items():
        table.add(regions, at_most(nanoseconds, 20, "{:.1f}"))
    return table
