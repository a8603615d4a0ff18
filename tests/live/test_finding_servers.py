"""--auto on Debian's servers, from a PID alone, with perf as the oracle of shares."""

import os
import random
import re
import sys
from pathlib import Path

from harness import Nginx, Perf, Process, Tracer, tool, wait_until

SECONDS = os.environ.get("SPENT_TEST_SECONDS", "3")


def find(culprit, workers, *target):
    """Traces with no regions, and checks what must hold on any server."""
    perf = Perf(workers)
    tracer = Tracer("-p", *target, "-d", SECONDS)
    summary = tracer.finish()
    print(tracer.stdout)
    assert summary.overhead <= 0.05 and summary.events.lost == 0

    top = [row.name for row in summary.regions[:3]]
    fell = re.search(rf"% +{culprit}\b(?:, under [^,\n]+)?(?:, inside (.+))?", tracer.stdout)
    assert culprit in top or (fell and fell[1] in top)

    samples = perf.stop(int(summary.clock.start_monotonic_ns), summary.duration_ns)
    busy_ns = sum(row.exclusive_cpu_ns or 0 for row in summary.regions)
    compared = 0
    for row in summary.regions:
        least, most = samples.share(row.name) if row.coverage == 1 else (0, 1)
        if least > 0.2:
            share = row.cpu_ns / busy_ns
            print(f"{row.name}: {share:.1%}, and {least:.1%} to {most:.1%} by perf")
            assert least - 0.1 <= share <= most + 0.1, row.name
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
