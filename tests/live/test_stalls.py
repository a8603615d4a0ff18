"""record --slower-than, and the guides that go from a symptom to its cause."""

import re
import signal
import time
from datetime import datetime
from pathlib import Path

import pytest
from harness import Redis, Target, Tracer, build, report, spent, tool, wait_until
from harness.guides import guide_commands, start_command
from harness.recordings import MS, SECOND

pytestmark = pytest.mark.bpf

STEPS = "-r request -r parse -r fetch -r reply --max-overhead off".split()


def watch(*arguments):
    target = Target(build("stalls.c", "-O2"))
    tracer = Tracer("-p", target.pid, *arguments, "-o", "slow.rec", command="record")
    target.step()
    return tracer


def test_slow_calls_are_kept_whole_beside_the_tables_of_all():
    tracer = watch(*STEPS, "--slower-than", "250ms")
    tracer.stop()
    assert re.findall(r"slow: \S+ \d+ ms (\w+)", tracer.stderr) == ["fetch", "request"] * 3
    assert "slow calls caught: 3;" in tracer.stderr
    assert Path("slow.rec").stat().st_size < 10000
    summary = report("slow.rec")
    assert summary.calls() == dict.fromkeys(["request", "parse", "fetch", "reply"], 15000)
    slowest = report("slow.rec", "--slowest", "request").slowest
    assert len(slowest) == 3 and slowest[0].duration_ns == summary.row("request").max_ns
    for call in slowest:
        assert [(node.name, node.calls) for node in call.tree] == [
            (name, 1) for name in ("request", "parse", "fetch", "reply")
        ]


def test_thresholds_are_per_region_and_the_run_can_stop_itself():
    thresholds = "--slower-than", "request=1h", "--slower-than", "fetch=250ms"
    tracer = watch(*thresholds, "--max-overhead", "off", "--stop-after", "2")
    tracer.finish()
    assert re.findall(r"slow: \S+ \d+ ms (\w+)", tracer.stderr) == ["fetch"] * 2
    assert set(report("slow.rec").calls()) == {"request", "fetch"}
    assert report("slow.rec", "--from", "0s").paths()["request/fetch"].calls == 2


def test_a_killed_watch_leaves_its_tables_and_stalls():
    tracer = watch(*STEPS, "--slower-than", "request=250ms")

    def has_everything():
        return spent("report", "slow.rec", status=None).stdout.count("15,000") == 4

    wait_until(has_everything, "the tables to reach the file")
    tracer.kill()
    summary = report("slow.rec", "--slowest", "*")
    assert summary.cut_short and summary.calls()["request"] == 3


def test_a_watched_region_is_never_sampled():
    target = Target(build("stalls.c", "-O2"))
    options = "--slower-than", "request=250ms", "--max-overhead", "1%"
    tracer = Tracer("-p", target.pid, *options, "-o", "slow.rec", command="record")
    target.step()
    assert "it needs --max-overhead" in tracer.wait(2).stderr


def test_a_watched_row_of_a_preset_is_never_sampled_either():
    options = "record", "--preset", "markers", "--slower-than", "work=250ms", "-o", "slow.rec"
    command = "--", build("marks_stall.c")
    assert re.search(r"slow: .* work", spent(*options, *command).stderr)
    refused = spent(*options, "--max-overhead", "1%", *command, status=2)
    assert "it needs --max-overhead" in refused.stderr


def slowlog(redis):
    """The end, in whole seconds, and the length of each entry, oldest first."""
    entries = re.findall(r"^\d+\n(\d{10})\n(\d+)\n", redis.cli("slowlog", "get", 1000), re.M)
    return [(int(second), int(us) * 1000) for second, us in reversed(entries)]


def test_ten_stalls_of_a_loaded_redis_match_its_slowlog():
    with Redis("--enable-debug-command", "local", "--slowlog-log-slower-than", 50000) as redis:
        options = "--slower-than", "call=50ms", "--max-overhead", "off", "-o", "slow.rec"
        tracer = Tracer("-p", redis.pid, "-r", "call", "-r", "*Command", *options, command="record")
        load = redis.benchmark("-t", "get,set", "-l", "-c", 8)
        wait_until(lambda: "get" in redis.command_calls() or "set" in redis.command_calls())
        for index in range(10):
            redis.cli("debug", "sleep", 0.1 + 0.02 * index)
        load.kill()
        tracer.stop()
        # A busy machine can add stalls of its own, which both must then have seen.
        logged = [entry for entry in slowlog(redis) if entry[1] >= 100 * MS]
    summary = report("slow.rec", "--slowest", "call", "--limit", 0)
    calls = sorted(summary.slowest, key=lambda call: call.begin_ns)
    caught = [call for call in calls if any(node.name == "debugCommand" for node in call.tree)]
    assert len(caught) == 10 and tracer.stderr.count(" call, thread") == len(calls)
    assert len(logged) >= 10 and report("slow.rec").row("call").calls > 100

    def matches(call, second, length):
        """Redis reads its clocks inside `call`, and around the command's own function."""
        inside = max((node.inclusive_ns for node in call.tree[1:]), default=0)
        begin = int(summary.clock.start_unix_ns) + call.begin_ns
        # Its seconds come from a clock that moves only with the kernel's ticks.
        stamps = range(
            (begin + inside - 100 * MS) // SECOND, (begin + call.duration_ns + MS) // SECOND + 1
        )
        return inside - MS <= length <= call.duration_ns + MS and second in stamps

    assert all(any(matches(call, *entry) for call in calls) for entry in logged)
    assert all(any(matches(call, *entry) for entry in logged) for call in caught)


def test_the_guide_to_a_slow_request():
    record, at, slowest, watch_for_more = guide_commands("slow-request.md")
    with Redis("--enable-debug-command", "local") as redis:
        redis.cli("debug", "populate", 500000)
        tracer = start_command(record, pid=redis.pid)
        tracer.wait_for("spent: tracing")
        with redis.connect() as client:
            for command in [b"GET key:1"] * 20 + [b"KEYS *x*x*"]:
                time.sleep(0.005)
                client.sendall(command + b"\r\n")
                client.recv(4096)
            line = f"{datetime.now():%Y-%m-%d %H:%M:%S,%f}"[:-3] + " WARNING cache: slow reply"
        time.sleep(0.01)
        tracer.signal(signal.SIGINT)
        tracer.wait()
        ended = start_command(at, line=line).wait().stdout.split("just ended")[1]
        assert "keysCommand" in "".join(ended.splitlines()[2:5])
        assert "keysCommand" in start_command(slowest).wait().stdout

        tracer = start_command(watch_for_more, pid=redis.pid)
        tracer.wait_for("spent: tracing")
        for _ in range(3):
            redis.cli("debug", "sleep", 0.02)
        assert tracer.wait().stderr.count("spent: slow:") >= 3


def test_the_guide_to_a_slower_compile():
    tool("clang")
    *preparations, compare, gate = guide_commands("slower-compile.md")
    for command in preparations:
        start_command(command).wait()
    rows = start_command(compare).wait().stdout.splitlines()[5:8]
    assert any(row.endswith("GVNPass  (slower calls)") for row in rows)
    assert "FAILS" in start_command(gate).wait(1).stdout
