"""`stat --interval` and `--prometheus`, and the guide in docs/monitoring.md."""

import fcntl
import os
import re
import signal
import socket
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, SPENT, Process, Summary, Target, build, changed_code, regions
from harness import require_bpf, run, spent, tool, wait_until
from harness.guides import guide_commands, start_command
from harness.readers import metric, metrics

CHOSEN = [*regions("*_record", "encode"), "--max-overhead", "off", "--interval", "100ms"]


def start(target, *arguments, **options):
    require_bpf()
    tracer = Process([SPENT, "stat", "-p", target.pid, *CHOSEN, *arguments], **options)
    tracer.wait_for("spent: tracing")
    return tracer


def total(lines, field):
    sums = Counter()
    for line in lines:
        sums.update({row.name: row[field] for row in line.regions})
    return sums


def test_the_lines_add_up_to_the_run():
    Path("lines").write_text("an older file\n")
    outputs = ["--json", "lines", "--prometheus", "a.prom"]
    spent("stat", *CHOSEN, *outputs, "--", build("rounds.c"), 23)
    lines = [Summary(line) for line in Path("lines").read_text().splitlines()]
    assert len(lines) > 1
    assert [line.window.from_ns for line in lines] == [0, *(x.window.to_ns for x in lines[:-1])]
    assert total(lines, "calls") == {"write_record": 161, "read_record": 299, "encode": 460}
    assert total(lines, "ended") == total(lines, "calls")
    samples = metrics(Path("a.prom").read_text())
    recorded = sum(line.events.recorded for line in lines)
    assert metric(samples, "spent_recorded_events_total") == recorded
    for name, ns in total(lines, "inclusive_ns").items():
        seconds = metric(samples, "spent_inclusive_seconds_total", region=name)
        assert seconds == pytest.approx(ns / 1e9, rel=1e-3)
    assert "CALLS" in spent("report", "-", input=Path("lines").read_text().split("\n")[-2]).stdout


def test_lines_come_while_it_runs_and_the_table_goes_elsewhere():
    target = Target(build("rounds.c"))
    tracer = start(target)
    target.step()
    wait_until(lambda: "write_record" in tracer.stdout)
    tracer.signal(signal.SIGTERM)
    lines = [Summary(line) for line in tracer.wait().stdout.splitlines()]
    assert total(lines, "calls")["encode"] == 20 and "CALLS" in tracer.stderr


def test_a_reader_that_stalls_loses_nothing_and_one_that_leaves_ends_the_run():
    target, (reading, writing) = Target(build("rounds.c")), os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    tracer = start(target, "--buffer-size", "16K", stdout=writing)
    os.close(writing)
    for _ in range(40):
        target.step()
        tracer.wait_until_idle()
    with open(reading) as pipe:
        lines = []
        while total(lines, "calls")["encode"] < 800:
            lines.append(Summary(pipe.readline()))
            assert lines[-1].events.lost == 0
    assert "Broken pipe" in tracer.wait(2).stderr and not changed_code(target.pid)


def test_the_file_is_always_whole_and_its_counters_never_fall():
    tracer = start(Process([build("rounds.c"), 10**6]), "--prometheus", "a.prom")
    wait_until(Path("a.prom").exists)
    texts = {}
    wait_until(lambda: texts.setdefault(Path("a.prom").read_text(), 0) or len(texts) >= 8)
    tracer.signal(signal.SIGINT)
    assert "CALLS" in tracer.wait().stdout and os.listdir() == ["a.prom"]
    last = {}
    for text in texts:
        samples = {(name, *labels.items()): value for name, labels, value in metrics(text)}
        assert all(samples[series] >= value for series, value in last.items())
        last = {key: v for key, v in samples.items() if key[0].endswith(("total", "bucket"))}


def test_mistakes_show_before_tracing():
    os.mkfifo("fifo")
    for arguments, message in [
        (["--interval", "1ms"], "at least 100ms"),
        (["--interval", "1s"], "the command keeps standard output"),
        (["--prometheus", "fifo"], "regular file"),
        (["--prometheus", "missing/a.prom"], "cannot write missing/a.prom"),
        (["--buckets", "4"], "goes with --prometheus"),
    ]:
        assert message in spent("stat", *arguments, "--", "touch", "ran", status=2).stderr
    assert os.listdir() == ["fifo"]


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def test_the_guide_gives_a_quantile_that_agrees_with_the_report(redis):
    for name in "prometheus", "prometheus-node-exporter":
        tool(name)
    ports = dict(zip(["9100", "9090"], free_ports(2)))
    trace, serve, configure, scrape, query, report = (
        re.sub(r"(?<=127\.0\.0\.1:)\d+", lambda port: str(ports[port.group()]), command)
        for command in guide_commands("monitoring.md")
    )
    require_bpf()
    tracer = start_command(trace, PID=redis.pid)
    tracer.wait_for("spent: tracing")
    start_command(serve).wait_for("Listening on")
    start_command(configure).wait()
    start_command(scrape).wait_for("Server is ready")
    redis.benchmark("-t", "set,lpush,lrange_100", "-n", 1000, "-c", 1).wait()
    tracer.signal(signal.SIGINT)
    tracer.wait()
    row = Summary.load("redis.json").row("processCommand")

    def answer(command):
        found = re.search(r"=> (\S+) @", start_command(command).wait().stdout)
        return found and float(found.group(1))

    count = re.sub("'.*'", "spent_call_seconds_count", query)
    wait_until(lambda: answer(count) == row.ended, "Prometheus to scrape the last file")
    assert answer(query) * 1e9 == pytest.approx(row.p99_ns, rel=0.0625)
    assert "processCommand" in start_command(report).wait().stdout


def test_systemd_accepts_the_example_unit():
    unit = ROOT / "examples" / "spent-watch@.service"
    checked = run([tool("systemd-analyze"), "verify", "--man=no", unit])
    assert "spent-watch" not in checked.stdout + checked.stderr
