"""Saturated programs with all their functions selected, under the default budget."""

import csv
import statistics

from bench_wide import words
from suite import Settings, Table, at_least, at_most, benchmark, medians
from targets import LoadedRedis
from tracers import Spent, Untraced


def serve(server: LoadedRedis, tracer: Untraced) -> dict[str, float]:
    server.seconds(tracer)
    (result,) = csv.DictReader(server.client.stdout.splitlines())
    figures = {"rate": float(result["rps"]), "p99": float(result["p99_latency_ms"])}
    if isinstance(tracer, Spent):
        rows = tracer.summary.rows("processCommand")
        estimate = sum(row.estimated_calls or row.calls for row in rows)
        figures["error"] = abs(estimate / sum(server.commands.values()) - 1)
        figures["overhead"] = tracer.summary.overhead
    return figures


@benchmark("budget")
def budget(settings: Settings) -> Table:
    """saturated Redis with all functions selected, under the default budget"""
    columns = ["Load", "Requests/s", "Traced", "Share kept", "p99", "Traced p99"]
    columns += ["Reported overhead", "Error in calls of processCommand"]
    table = Table("Saturated Redis under the default budget", columns)
    for title, requests, depth in ("SET", 1_500_000, 1), ("SET, 16 deep", 8_000_000, 16):
        server = LoadedRedis("-n", settings.size(requests), "-P", depth, "-r", 100_000, "-t", "set")
        rounds = [
            (serve(server, Untraced()), serve(server, Spent(settings, budget="5%")))
            for _ in range(settings.rounds)
        ]
        plain, traced = map(medians, zip(*rounds))
        table.add(
            title,
            f"{plain['rate']:,.0f}",
            f"{traced['rate']:,.0f}",
            at_least(traced["rate"] / plain["rate"], 0.9),
            f"{plain['p99']:.2f} ms",
            f"{traced['p99']:.2f} ms",
            f"{traced['overhead']:.1%}",
            at_most(traced["error"], 0.2, "{:.1%}"),
        )
    return table


@benchmark("estimates")
def estimates(settings: Settings) -> Table:
    """estimated calls of CPython's busiest functions under the default budget, beside the truth"""
    size, repeats = 20, settings.size(60_000)
    few, more, sampled = Spent(settings), Spent(settings), Spent(settings, budget="5%")
    words(size, 10).seconds(few)
    words(size, 110).seconds(more)
    each = {name: (calls - few.calls.get(name, 0)) / 100 for name, calls in more.calls.items()}
    busiest = sorted(each, key=each.__getitem__, reverse=True)[:50]

    def one_round() -> dict[str, float]:
        kept = words(size, repeats).seconds(Untraced()) / words(size, repeats).seconds(sampled)
        rows = [sampled.summary.row(name) for name in busiest]
        errors = [abs(row.estimated_calls / each[row.name] / repeats - 1) for row in rows]
        return {
            "kept": kept,
            "overhead": sampled.summary.overhead,
            "median": statistics.median(errors),
            "close": sum(error <= 0.2 for error in errors),
            "rough": sum(row.rough for row in rows),
        }

    figures = medians([one_round() for _ in range(settings.rounds)])
    columns = ["Speed kept", "Reported overhead", "Median error", "Within 20%", "Marked rough"]
    table = Table("Estimated calls of CPython's 50 busiest functions", columns)
    table.add(
        f"{figures['kept']:.2f}",
        f"{figures['overhead']:.1%}",
        f"{figures['median']:.0%}",
        f"{figures['close']:.0f}",
        f"{figures['rough']:.0f}",
    )
    return table
