"""Exports of recordings with known times, in readers that we did not write."""

import csv
import json
import os
import pty
import re
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import SPENT, Process, build, report, run, spent, tool
from harness.readers import HOSTILE_NAMES, callgrind_totals, export, metric, metrics
from harness.readers import pprof, pprof_totals
from harness.recordings import MS, SECOND, START, Recording

FORMATS = ["trace-event", "pprof", "callgrind", "folded", "html", "csv", "prometheus"]


def requests(path="a.rec", lost=0, **options):
    """Has recursion, a function that is both a root and a callee, and a call that never ends."""
    recording = Recording(**options)
    for i in range(7):
        at = i * SECOND + MS
        recording.call("serve", at, 101 * MS).call("parse", at + MS, 53 * MS, 1)
        recording.call("parse", at + 2 * MS, 31 * MS, 2).call("read", at + 3 * MS, 7 * MS + i, 3)
        recording.call("read", at, 13 * MS, tid=101)
    return recording.call("idle", 9 * SECOND, None).write(path, lost=lost)


def rows_of(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file, strict=True))


def folded_lines(path):
    lines = (line.rpartition(" ") for line in path.read_text().split("\n")[:-1])
    return [(stack.split(";"), int(weight)) for stack, _, weight in lines]


def calls_of(path):
    events = json.loads(path.read_text())["traceEvents"]
    return [
        {**event, "begin": round(event["ts"] * 1000), "ns": round(event["dur"] * 1000)}
        for event in events
        if event["ph"] == "X"
    ]


def exclusive_times(calls):
    """Checks that the calls of each track nest."""
    times, stacks = Counter(), {}
    for call in sorted(reversed(calls), key=lambda call: (call["begin"], -call["ns"])):
        stack = stacks.setdefault((call["pid"], call["tid"]), [])
        while stack and stack[-1]["begin"] + stack[-1]["ns"] <= call["begin"]:
            stack.pop()
        if stack:
            assert call["begin"] + call["ns"] <= stack[-1]["begin"] + stack[-1]["ns"]
            times[stack[-1]["name"]] -= call["ns"]
        times[call["name"]] += call["ns"]
        stack.append(call)
    return times


def column(summary, field):
    return {row.name: row[field] for row in summary.regions}


@pytest.fixture(params=["whole", "window", "within", "thread", "merged", "traced"])
def arguments(request):
    if request.param == "traced":
        spent("record", "-o", "a.rec", "-r", "step", "-r", "main", "--", build("marks.c"))
        return ["a.rec"]
    later = requests("b.rec", host="other", start=START + 3 * MS)
    return {
        "whole": [],
        "window": ["--from", "1.02s", "--to", "3.005s"],
        "within": ["--within", "parse"],
        "thread": ["--thread", "101"],
        "merged": [later],
    }[request.param] + [requests()]


def test_every_format_agrees_with_the_report(arguments):
    summary = report(*arguments)
    calls, raw = column(summary, "calls"), column(summary, "exclusive_ns")
    net, inclusive = column(summary, "estimated_exclusive_ns"), column(summary, "inclusive_ns")

    assert exclusive_times(calls_of(export("trace-event", *arguments))) == raw

    profile = export("pprof", *arguments)
    assert {name: flat for name, (flat, _) in pprof_totals(profile).items()} == net
    assert pprof_totals(profile, "-sample_index=raw") == {n: (raw[n], inclusive[n]) for n in raw}
    assert {
        n: flat for n, (flat, _) in pprof_totals(profile, "-sample_index=calls").items()
    } == calls

    graph = export("callgrind", *arguments)
    assert callgrind_totals(graph, "Time") == net
    assert callgrind_totals(graph, "Calls") == calls
    assert callgrind_totals(graph, "Raw", inclusive=True) == inclusive

    for weight, expected in ("time", net), ("raw", raw), ("calls", calls):
        totals = Counter()
        for stack, number in folded_lines(export("folded", "--weight", weight, *arguments)):
            totals[stack[-1]] += number
        assert totals == Counter(expected)

    for row in rows_of(export("csv", *arguments)):
        ours = summary.row(row["name"])
        for field in set(row) & set(ours) - {"unmatched", "counted_only"}:
            assert row[field] == ("" if ours[field] is None else str(ours[field])), field

    samples = metrics(export("prometheus", *arguments).read_text())
    for row in summary.regions:
        assert metric(samples, "spent_calls_total", region=row.name) == row.calls
        assert metric(samples, "spent_call_seconds_count", region=row.name) == row.ended
        seconds = metric(samples, "spent_inclusive_seconds_total", region=row.name)
        assert round(seconds * SECOND) == row.inclusive_ns


@pytest.mark.parametrize("buckets", [1, 4, 32])
def test_buckets_count_the_calls_up_to_their_bounds(buckets):
    lengths = [1, 255, 256, 1023, 1024, 1279, 1280, 77 * MS, 2**36 - 1, 2**36]
    recording = Recording()
    for i, length in enumerate(lengths):
        recording.call("f", i * 100 * SECOND + 1, length)
    path = recording.write("a.rec", length=1000 * SECOND)
    samples = metrics(export("prometheus", "--buckets", buckets, path).read_text())
    counts = {float(labels["le"]): count for _, labels, count in samples if "le" in labels}
    assert len(counts) == 28 * buckets + 2
    assert counts == {bound: sum(ns / SECOND <= bound for ns in lengths) for bound in counts}


def test_files_share_the_wall_clock_and_keep_their_processes_apart():
    later = requests("b.rec", host="other", start=START + 250 * MS)
    trace = export("trace-event", later, requests())
    starts = {call["pid"]: call["begin"] for call in calls_of(trace) if call["name"] == "idle"}
    events = json.loads(trace.read_text())["traceEvents"]
    names = {event["pid"]: event["args"]["name"] for event in events if "process" in event["name"]}
    assert {names[pid]: begin for pid, begin in starts.items()} == {
        "program (pid 100 on host)": 9000 * MS,
        "program (pid 100 on other)": 9250 * MS,
    }


@pytest.mark.parametrize("program", ["contexts.c", "goroutines.go"])
def test_fibers_and_goroutines_nest_on_their_lanes(program):
    chosen, scenario = (["-r", "main.*"], []) if program.endswith(".go") else ([], ["migrating"])
    spent("record", "-o", "a.rec", *chosen, "--", build(program), *scenario)
    calls = calls_of(export("trace-event", "a.rec"))
    expected = Counter(
        {name: ns or 0 for name, ns in column(report("a.rec"), "exclusive_ns").items()}
    )
    assert exclusive_times(calls) == expected
    assert max(call["tid"] for call in calls) >= 2**22


def test_filtered_calls_of_goroutines_keep_their_inclusive_time():
    spent("record", "-o", "a.rec", "-r", "main.*", "--", build("goroutines.go"))
    calls = calls_of(export("trace-event", "-r", "main.job", "a.rec"))
    assert exclusive_times(calls) == {"main.job": report("a.rec").row("main.job").inclusive_ns}


def test_marks_show_in_every_format():
    path = requests(lost=41)
    said = spent("export", "--format", "folded", path).stderr
    trace = export("trace-event", path)
    texts = [said, pprof("-comments", export("pprof", path)), trace.read_text()]
    for text in *texts, export("callgrind", path).read_text(), export("html", path).read_text():
        assert "Lost: 41 events" in text and "idle: 1 open" in text
    assert [(c["name"], c["args"]) for c in calls_of(trace) if "args" in c] == [
        ("idle", {"mark": "open"})
    ]
    (idle,) = [row for row in rows_of(export("csv", path)) if row["name"] == "idle"]
    assert (idle["open"], idle["lost_events"], idle["max_ns"]) == ("1", "41", "")
    samples = metrics(export("prometheus", path).read_text())
    assert metric(samples, "spent_lost_events_total") == 41
    assert metric(samples, "spent_open", region="idle") == 1


def test_sampling_and_skipped_functions_show():
    summary = json.loads(spent("report", "--json", "-", requests()).stdout)
    next(row for row in summary["regions"] if row["name"] == "read")["coverage"] = 0.25
    summary["skipped"] = [{"name": "odd", "module": "program", "reason": "it is data"}]
    Path("a.json").write_text(json.dumps(summary))
    assert ["read (sampled)"] in [stack for stack, _ in folded_lines(export("folded", "a.json"))]
    comments = pprof("-comments", export("pprof", "a.json"))
    assert "read: sampled 25.0%" in comments and "odd in program: it is data" in comments
    rows = {row["name"]: row for row in rows_of(export("csv", "a.json"))}
    assert (rows["read"]["coverage"], rows["read"]["skipped_functions"]) == ("0.25", "1")
    samples = metrics(export("prometheus", "a.json").read_text())
    assert metric(samples, "spent_coverage_ratio", region="read") == 0.25
    assert metric(samples, "spent_skipped_functions") == 1


def test_counters_values_and_threads():
    spent("record", "-o", "a.rec", "--", build("marks.c"))
    rows = {(row["kind"], row["name"]): row for row in rows_of(export("csv", "a.rec"))}
    assert rows["counter", "bytes"]["count"] == "1100"
    assert [rows["value", "number"][name] for name in ("sum", "min", "max")] == ["22", "-3", "7"]
    samples = metrics(export("prometheus", "a.rec").read_text())
    assert metric(samples, "spent_counted_total", region="bytes") == 1100
    assert metric(samples, "spent_value_sum", region="number") == 22
    rows = rows_of(export("csv", "--threads", requests("b.rec")))
    assert [(r["tid"], r["calls"]) for r in rows if r["name"] == "read"] == [
        ("100", "7"),
        ("101", "7"),
    ]


def test_hostile_names_stay_text_and_stay_apart():
    recording = Recording(host=HOSTILE_NAMES[6])
    for i, name in enumerate(HOSTILE_NAMES):
        recording.thread(200 + i, name)
        recording.call(recording.region(name, module=name), MS, (i + 1) * MS, tid=200 + i)
    recording.call(recording.region("", key="", module=""), MS, None)
    path = recording.write("a.rec")
    times = [(i + 1) * MS for i in range(len(HOSTILE_NAMES))] + [10 * SECOND - MS]
    outputs = {kind: export(kind, path) for kind in FORMATS}
    for kind in set(FORMATS) - {"pprof"}:
        text = outputs[kind].read_bytes().decode()
        assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text.replace("\r\n", "\n")), kind

    calls = calls_of(outputs["trace-event"])
    assert sorted(call["ns"] for call in calls) == times
    assert {HOSTILE_NAMES[0], HOSTILE_NAMES[1], "bad\\xff\\xc3"} < {call["name"] for call in calls}
    assert sorted(flat for flat, _ in pprof_totals(outputs["pprof"]).values()) == times
    assert sorted(callgrind_totals(outputs["callgrind"], "Time").values()) == times
    lines = folded_lines(outputs["folded"])
    assert sorted(number for _, number in lines) == times
    assert all(len(stack) == 1 and not re.search(r" \d+$", stack[0]) for stack, _ in lines)
    rows = rows_of(export("csv", "--threads", path))
    assert sorted(int(row["exclusive_ns"]) for row in rows) == times
    assert not any(re.match(r"\s*[-=+@]", cell) for row in rows for cell in row.values())
    samples = metrics(outputs["prometheus"].read_text())
    seconds = [value for name, _, value in samples if name == "spent_exclusive_seconds_total"]
    assert sorted(round(value * SECOND) for value in seconds) == times
    assert outputs["html"].read_text().count("</script") == 2


def test_deep_recursion_keeps_its_totals_in_a_small_export():
    recording, depth = Recording(), 20_000
    for level in range(depth):
        recording.call("odd" if level % 2 else "even", 1 + level, 2 * (depth - level), level)
    path = recording.write("a.rec")
    folded = export("folded", path)
    assert folded.stat().st_size < 3_000_000
    assert sum(number for _, number in folded_lines(folded)) == 2 * depth
    assert pprof_totals(export("pprof", path))["even"] == (depth, 2 * depth)
    assert callgrind_totals(export("callgrind", path), "Raw", inclusive=True)["even"] == 2 * depth


@pytest.mark.parametrize("kind", FORMATS)
def test_empty_runs_summaries_and_failures(kind):
    assert export(kind, Recording().write("empty.rec")).exists()
    path = requests()
    spent("report", path, "--json", "a.json")
    if kind == "trace-event":
        assert "needs a recording" in spent("export", "-f", kind, "a.json", status=2).stderr
    elif kind in ("folded", "csv", "prometheus"):
        assert export(kind, "a.json").read_text() == export(kind, path).read_text()
    else:
        assert export(kind, "a.json", path).stat().st_size
    Path("old").write_text("precious")
    for wrong in ["missing.rec"], ["--within", "nothing"], ["--from", "1h"]:
        spent("export", "-f", kind, "-o", "old", path, *wrong, status=2)
        assert Path("old").read_text() == "precious" and not list(Path().glob("old.*"))
    assert "No space" in spent("export", "-f", kind, "-o", "/dev/full", path, status=2).stderr


def test_mistakes_are_named_and_cost_no_recording():
    path, other = requests(), requests("b.rec")
    before = Path(other).read_bytes()
    for arguments, message in [
        ([path], "no format is given"),
        (["-f", "svg", path], "'svg' is not a format"),
        (["-f", "html"], "name a recording"),
        (["-f", "csv", "--weight", "raw", path], "--weight does not apply"),
        (["-f", "folded", "--weight", "cpu", path], "time, raw or calls"),
        (["-f", "prometheus", "--buckets", "3", path], "1, 2, 4"),
        (["-f", "csv", "-o", other, path], "-o would replace the recording b.rec"),
    ]:
        assert message in spent("export", *arguments, status=2).stderr
    assert Path(other).read_bytes() == before
    terminal = pty.openpty()
    assert "not text" in spent("export", "-f", "pprof", path, status=2, stdout=terminal[1]).stderr
    for fd in terminal:
        os.close(fd)
    spent("export", "-o", "A.CSV", path)
    assert len(rows_of("A.CSV")) == 4


def directory_of(old):
    """A directory for the file `result`, which has the text `old` unless that is None."""
    Path("out").mkdir()
    if old is not None:
        Path("out/result").write_text(old)
    return lambda: {path.name: path.read_text() for path in Path("out").iterdir()}


@pytest.mark.parametrize("old", [None, "", "precious"])
@pytest.mark.parametrize("command", ["export -f trace-event -o", "report --json"])
def test_a_signal_leaves_the_output_as_it_was(command, old):
    files = directory_of(old)
    before = files()
    os.mkfifo("slow")
    for number in signal.SIGINT, signal.SIGTERM:
        words = [tool("env"), "--default-signal", SPENT, *command.split(), "out/result"]
        process = Process([*words, requests(), "slow"])
        with open("slow", "wb"):
            assert files().get("result") == old
            process.signal(number)
            process.wait(-number)
        assert files() == before


@pytest.mark.parametrize("old", [None, "", "precious"])
@pytest.mark.parametrize("handling, status", [("ignore", 2), ("default", -signal.SIGXFSZ)])
def test_a_write_that_fails_half_way_leaves_the_output_as_it_was(handling, status, old):
    files = directory_of(old)
    before = files()
    limited = [tool("env"), f"--{handling}-signal=XFSZ", tool("prlimit"), "--fsize=999", "--core=0"]
    run([*limited, SPENT, "export", "-f", "html", "-o", "out/result", requests()], status=status)
    assert files() == before


def test_a_replaced_file_keeps_its_owner_and_mode():
    old = Path("old.csv")
    old.write_text("old")
    old.chmod(0o662)
    if os.geteuid() == 0:
        os.chown(old, 65534, 65534)
    before = old.stat()
    spent("export", "-o", old, requests())
    after = old.stat()
    assert len(rows_of(old)) == 4
    assert (after.st_uid, after.st_mode) == (before.st_uid, before.st_mode)
