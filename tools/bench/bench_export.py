"""The exports: beside uftrace's, and on a recording of ten million calls."""

import subprocess
import time
from pathlib import Path

from bench_tracer import MEGABYTE, TREE, record_both
from harness import SPENT, regions, report, run, spent, tool
from harness.browser import chromium
from suite import Settings, Table, at_least, benchmark
from targets import Calls


def seconds_to_write(*command: object) -> float:
    """The output is discarded, so that the disk's speed is no part of it."""
    start = time.perf_counter()
    run(command, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


@benchmark("export")
def export_speed(settings: Settings) -> Table:
    """the Trace Event and folded exports, beside `uftrace dump` on the same calls"""
    calls = record_both(settings.size(500_000))
    table = Table(f"Exports of {calls:,} calls", ["Format", "spent", "uftrace", "Ratio"])
    for name, option in ("trace-event", "--chrome"), ("folded", "--flame-graph"):
        ours, theirs = settings.medians(
            {
                "spent": lambda: seconds_to_write(SPENT, "export", "--format", name, "calls.spent"),
                "uftrace": lambda: seconds_to_write(tool("uftrace"), "dump", "--no-pager", option),
            }
        ).values()
        table.add(name, f"{ours:.3f} s", f"{theirs:.3f} s", at_least(theirs / ours, 2, "{:.1f}×"))
    return table


def page_facts(page: Path) -> str:
    redraw = "const t = performance.now(); drawAll(); return performance.now() - t"
    with chromium() as browser:
        start = time.perf_counter()
        browser.get(page.resolve().as_uri())
        opened = time.perf_counter() - start
        milliseconds = browser.execute_script(redraw)
    size = page.stat().st_size / MEGABYTE
    return f"{size:.1f} MB; opens in {opened:.2f} s, redraws in {milliseconds:.0f} ms"


@benchmark("export-large")
def export_large(settings: Settings) -> Table:
    """the time and memory of exports of one and ten million calls, and their page in Chromium"""
    table = Table("Large exports", ["Calls", "Format", "Seconds", "Peak", "Page"])
    for count in settings.size(160_000), settings.size(1_600_000):
        program = Calls("branchy", count).command
        spent("record", "-o", "large.rec", *regions(*TREE, module="calls"), "--", *program)
        calls = sum(report("large.rec").calls().values())
        for name, path in ("trace-event", "/dev/null"), ("pprof", "/dev/null"), ("html", "a.html"):
            command = [SPENT, "export", "--format", name, "-o", path, "large.rec"]
            seconds, kilobytes = run([tool("time"), "-f", "%e %M", *command]).stderr.split()[-2:]
            page = page_facts(Path(path)) if name == "html" else ""
            table.add(f"{calls:,}", name, seconds, f"{int(kilobytes) / 1024:.1f} MB", page)
    return table
