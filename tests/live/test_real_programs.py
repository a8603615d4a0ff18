"""Debian's own programs under load with all their functions traced, against their own counts."""

import gzip
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Nginx, Postgres, Redis, Tracer, changed_code, launch, library_of
from harness import private_copy, run, tool
from harness.callgrind import callgrind_calls
from harness.checks import assert_consistent, assert_ended
from harness.tracer import GATE

pytestmark = pytest.mark.bpf
EXACT = ["--max-overhead", "off"]
WORKLOADS = ROOT / "tools" / "bench" / "workloads"


def calls_by_function(summary):
    return {(int(row.address, 16), row.name): row.calls for row in summary.regions}


def differences(summary, reference):
    """Maps each function whose count is not the reference's to both counts."""
    both = calls_by_function(summary), reference
    names = dict([*reference, *both[0]])
    ours, theirs = ({address: n for (address, _), n in each.items()} for each in both)
    pairs = {name: (ours.get(at, 0), theirs.get(at, 0)) for at, name in names.items()}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


@pytest.mark.parametrize("requests", [pytest.param(503, marks=pytest.mark.kernels), 50021])
def test_redis_commands_equal_its_own_counts(redis, requests):
    tracer = Tracer("-p", redis.pid, "-r", "getCommand", "-r", "setCommand", *EXACT)
    assert changed_code(redis.pid)
    redis.benchmark("-n", requests, "-t", "get,set").wait()
    redis.cli("get", "one more")
    summary, commands = tracer.stop(), redis.command_calls()
    assert summary.calls() == {"getCommand": commands["get"], "setCommand": commands["set"]}
    assert commands["get"] == commands["set"] + 1 == requests + 1
    assert changed_code(redis.pid) == []


def test_sqlite_agrees_with_callgrind_under_each_plan():
    library = private_copy(library_of(tool("sqlite3"), "libsqlite3"))
    command = ["env", f"LD_LIBRARY_PATH={library.parent}", tool("sqlite3"), "-batch"]
    script = (WORKLOADS / "shop.sql").read_text().replace("SIZE", "400")
    options = {"input": script}
    reference = callgrind_calls(command, library, **options)
    assert len(reference) > 500
    for sites in [], ["--exact-sites"]:
        summary = launch(command, "-r", f"{library.name}:*", *sites, **options)
        assert differences(summary, reference) == {}
        assert [row.name for row in summary.regions if row.open or row.unwound] == []
        assert_consistent(summary)


def test_all_of_redis():
    with Redis(
        "--enable-debug-command", "yes", binary=private_copy(tool("redis-server"))
    ) as server:

        def work():
            server.cli("flushall")
            server.benchmark("-n", 401, "-t", "set,get,incr,lpush,sadd,hset,zadd,lrange_100").wait()
            # Lua reports its errors with longjmp, and a background save forks.
            failure = server.cli("eval", "return select(2, pcall(error, 'no'))", 0)
            return failure, server.cli("debug", "digest"), server.cli("bgsave", "schedule")[:10]

        untraced = work()
        server.cli("config", "resetstat")
        tracer = Tracer("-p", server.pid, "-r", "redis-server:*", *EXACT)
        assert work() == untraced
        summary, commands = tracer.stop(), server.command_calls()
        for name in "set", "get", "incr", "lpush", "sadd", "hset", "zadd", "lrange":
            assert summary.row(f"{name}Command").calls == commands[name]
        assert len(summary.regions) > 300
        assert_consistent(summary)
        assert changed_code(server.pid) == []


def private_postgres(directory):
    """The server finds its data files relative to itself."""
    installed = Postgres.installed()
    copy = directory / installed.relative_to("/")
    copy.parent.mkdir(parents=True)
    (directory / "usr" / "share").symlink_to("/usr/share")
    (copy.parent.parent / "lib").symlink_to(installed.parent.parent / "lib")
    return shutil.copy(installed, copy)


def test_all_of_postgres(public_path):
    # An error in a query leaves by siglongjmp.
    queries = """
        SELECT sum(abalance) = (SELECT sum(delta) FROM pgbench_history) FROM pgbench_accounts
        WHERE aid IN (SELECT aid FROM pgbench_history);
        SELECT count(*) FROM pgbench_history;
        DO $$ BEGIN PERFORM 1 / 0; EXCEPTION WHEN division_by_zero THEN END $$;"""
    with Postgres("enable_seqscan=off", "jit=off", binary=private_postgres(public_path)) as server:
        server.pgbench("-i").wait()
        tracer = Tracer("-p", server.pid, "--follow", "-r", "postgres:*", *EXACT)
        script = server.pgbench("--show-script=tpcb-like").wait().stderr
        Path("script.sql").write_text(f"\\shell {GATE}\n{script}")
        client = tracer.follow(server.pgbench_command("-n", "-c2", "-t11", "-fscript.sql"))
        assert "failed transactions: 0 " in client.stdout
        assert server.sql(queries).split() == ["t", "22"]
        summary = tracer.stop()
        assert len(summary.regions) > 1000
        assert_consistent(summary)
        assert changed_code(server.pid) == []


def test_all_of_nginx():
    with Nginx("gzip on;", binary=private_copy(tool("nginx"))) as server:
        page = "".join(f"<p>{n * n}</p>\n" for n in range(3000)).encode()
        (server.root / "page.html").write_bytes(page)
        tracer = Tracer("-p", server.pid, "--follow", "-r", "nginx:*", *EXACT)
        for _ in range(101):
            assert server.get("/page.html") == page
            assert gzip.decompress(server.get("/page.html", {"Accept-Encoding": "gzip"})) == page
        summary = tracer.stop()
        assert summary.row("ngx_http_process_request").calls == 202
        assert summary.row("ngx_event_accept").calls >= 202
        assert_consistent(summary)
        for pid in server.pid, *server.process.children():
            assert changed_code(pid) == []


def test_all_of_python_counts_alike_under_each_plan():
    command = ["setarch", "-R", private_copy(tool("python3")), "-S", WORKLOADS / "words.py"]
    options = {"input": "100 1", "env": {"PYTHONHOME": "/usr", "PYTHONHASHSEED": "0"}}
    planned = launch(command, "-r", "python3:*", **options)
    exact = launch(command, "-r", "python3:*", "--exact-sites", **options)
    assert len(planned.regions) > 300
    assert differences(planned, calls_by_function(exact)) == {}
    assert_ended(planned.row("Py_BytesMain"), 1)
    assert_consistent(planned)


@pytest.mark.parametrize(
    "command",
    [
        ["sort", "--parallel=2", "-k2", "text"],
        [
            "bash",
            "-c",
            "trap 'echo trapped' USR1; kill -USR1 $$; f() { return 3; }; f; echo $(f)$?",
        ],
        [
            "perl",
            "-ne",
            "eval { die $_ }; $seen{$@}++; END { print join '', sort keys %seen }",
            "text",
        ],
    ],
    ids=lambda command: command[0],
)
def test_all_of_libc(command):
    libc = private_copy(library_of(tool(command[0]), "libc.so"))
    Path("text").write_text("".join(f"line {n * 7919 % 503}\n" for n in range(300)))
    loader = re.search(r"/\S*ld-linux\S*", run(["ldd", tool(command[0])]).stdout)[0]
    # Not LD_LIBRARY_PATH, which would give the tracer the same copy.
    private = [loader, "--library-path", libc.parent, tool(command[0]), *command[1:]]
    summary = launch(private, "-r", "libc.so.6:*", env={"LD_BIND_NOW": "1"})
    assert summary.row("malloc").calls > 0
    assert len(summary.regions) > 40
    assert_consistent(summary)
