"""A saturated server with all its functions selected, under the default budget."""

import csv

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
