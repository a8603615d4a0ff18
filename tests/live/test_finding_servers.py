"""--auto on Debian's servers, from a PID alone, with perf as the oracle of shares."""

import os
import random
import re
import sys
import time
from pathlib import Path

import pytest
from harness import Nginx, Process, Tracer, run, tool, wait_until

SECONDS = os.environ.get("SPENT_TEST_SECONDS", "3")


def cpu_ns(pids):
    paths = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in paths)


def perf_record(pids):
    sampling = ["-e", "cpu-clock", "-F", 199, "--call-graph", "dwarf,32768", "--no-buildid"]
    target = ["-p", ",".join(map(str, pids)), "--", "sleep", SECONDS]
    return Process([tool("perf"), "record", "--no-bpf-event", *sampling, *target])


def perf_shares(perf):
    """The share of samples with each function on the stack."""
    perf.wait()
    listing = ["--children", "--stdio", "--no-inline", "--sort", "symbol", "-g", "none"]
    text = run(["perf", "report", *listing], env={"DEBUGINFOD_URLS": ""}).stdout
    rows = re.findall(r"^ *([\d.]+)% +[\d.]+% +\[\.\] (\w+)", text, re.MULTILINE)
    return {name: float(share) / 100 for share, name in reversed(rows)}


def find(culprit, workers, *target):
    """Traces with no regions, and checks what must hold on any server."""
    tracer = Tracer("-p", *target, "-d", SECONDS)
    began, before = time.monotonic_ns(), cpu_ns(workers)
    perf = perf_record(workers)
    summary = tracer.finish()
    busy = (cpu_ns(workers) - before) / (time.monotonic_ns() - began)
    print(tracer.stdout)
    assert summary.overhead <= 0.05 and summary.events.lost == 0

    top = [row.name for row in summary.regions[:3]]
    fell = re.search(rf"% +{culprit}\b(?:, under [^,\n]+)?(?:, inside (.+))?", tracer.stdout)
    assert culprit in top or (fell and fell[1] in top)

    expected = perf_shares(perf)
    compared = 0
    for row in summary.regions:
        if row.coverage == 1 and row.cpu_ns and expected.get(row.name, 0) > 0.2:
            share = row.cpu_ns / summary.duration_ns / busy
            print(f"{row.name}: {share:.1%}, and {expected[row.name]:.1%} by perf")
            assert share == pytest.approx(expected[row.name], abs=0.1), row.name
            compared += 1
    assert compared
    return summary


def test_postgres_reading_compressed_values(postgres):
    postgres.sql(
        """create table documents as select (
               select string_agg(left(md5((abs(hashint4(i * 10000 + j)) % 40)::text), 9), ' ')
               from generate_series(1, 8000) j) as body from generate_series(1, 100) i"""
    )
    Path("query.sql").write_text("select count(*) from documents where body || '' = 'absent';")
    postgres.pgbench("-n", "-f", "query.sql", "-T", 1000)
    who = "select pid from pg_stat_activity where application_name = 'pgbench' and query <> ''"
    backend = int(wait_until(lambda: postgres.sql(who)))
    row = find("pglz_decompress", [backend], backend).regions[0]
    assert row.coverage == 1 and row.p99_ns >= row.p50_ns > 0


CLIENT = """
import socket, sys
while True:
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        server.sendall(b"GET /page.html HTTP/1.1\\r\\nHost: x\\r\\nAccept-Encoding: gzip\\r\\n"
                       b"Connection: close\\r\\n\\r\\n")
        while server.recv(1 << 20):
            pass
"""


def test_nginx_with_gzip():
    with Nginx("gzip on; gzip_comp_level 6;") as nginx:
        words = [f"word{number}" for number in range(3000)]
        (nginx.root / "page.html").write_text(" ".join(random.Random(1).choices(words, k=20000)))
        client = Process([sys.executable, "-c", CLIENT, nginx.socket])
        summary = find("deflate", nginx.process.children(), nginx.pid, "--follow")
        client.kill()
    assert summary.row("deflate").coverage == 1


def test_redis_with_a_slow_command_among_fast_ones(redis):
    redis.cli("eval", "for i = 1, 200000 do redis.call('set', 'key:' .. i, i) end", 0)
    redis.benchmark("-t", "get,set", "-c", 10, "-l")
    Process([tool("redis-cli"), "-s", redis.socket, "-r", -1, "-i", 0.05, "keys", "*:nothing*"])
    assert find("keysCommand", [redis.pid], redis.pid).row("keysCommand").coverage == 1
