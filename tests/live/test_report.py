"""spent report on recordings with known times: windows, filters, questions and merging."""

import json
import os
import pty
import random
import re
import termios
from pathlib import Path

import pytest
from harness import SPENT, Process, build, report, run, spent, tool
from harness.recordings import MS, SECOND, START, US, Recording


def served(**options):
    """Two threads serve a request each second; the one at 2 s on thread 100 is slow."""
    recording = Recording(**options)
    recording.call("main", 0, None)
    recording.thread(101, "helper")
    for second in range(10):
        begin, slow = second * SECOND, 100 * MS * (second == 2)
        query = recording.region("query", key="SELECT a:b" if second % 2 else "UPDATE t")
        recording.call("handle(Request&)", begin + MS, 10 * MS + slow, 1)
        recording.call("parse", begin + 2 * MS, MS, 2)
        recording.call(query, begin + 4 * MS, 5 * MS + slow, 2)
        recording.call("read", begin + 5 * MS, 2 * MS + slow, 3)
        recording.call("read", begin + 100 * MS, 50 * MS, tid=101)
    return recording


@pytest.fixture
def rec():
    return served().write("run.rec")


def refusal(*arguments):
    return spent("report", *arguments, status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "2.123s",
        "2123ms",
        " +2.123 ",
        "-7.877s",
        "2023-05-31T12:27:02.123Z",
        "2023-05-31T18:12:02.123000+05:45",
        "2023-05-31 14:27:02,123",
        "2023-05-31 12:27:02,123 INFO took 110 ms, retry at 2023-05-31 12:27:05",
        "Wed May 31 14:27:02.123 2023",
        "Wed May 31 08:27:02.123 AM EDT 2023",
        "812:M 31 May 2023 14:27:02.123 * DB saved on disk",
        '10.0.0.1 - - [31/May/2023:05:27:02.123 -0700] "GET / HTTP/1.1" 200',
        "2023/05/31 14:27:02.123 [error] 7#7: upstream timed out",
        "2023-05-31 14:27:02.123 CEST [812] LOG:  duration: 110.2 ms",
        "2023-05-31 20:27:02.123 CST",
        "2023-05-31 09:27:02.123 -03",
        "May 31 14:27:02.123 host program[812]: done",
        "May 31, 2023 2:27:02.123\u202fPM",
        "[14:27:02.123]",
        "12:27:02.123Z\r\n",
        "@1685536022.123",
        "@1685536022123",
        "1685536022123000",
    ],
)
def test_a_time_from_any_log_is_the_same_moment(text):
    path = served(utc_offset=7200).write("run.rec")
    window = report(path, f"--from={text}").window
    assert (window.from_ns, window.from_utc) == (2123 * MS, "2023-05-31T12:27:02.123000000Z")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("yesterday", "is not a time"),
        ("05/06/2023 12:27:02", "is ambiguous"),
        ("2023-02-30 12:27:02", "exists"),
        ("2023-05-30 12:27:02", "is outside"),
        ("12:27:02+01:00", "is outside"),
        ("11s", "is outside"),
    ],
)
def test_a_wrong_time_gives_the_range(rec, text, cause):
    message = refusal(rec, "--to", text)
    assert cause in message
    assert "2023-05-31T12:27:00.000000Z to 2023-05-31T12:27:10.000000Z" in message


def test_a_time_that_came_twice_is_ambiguous():
    long = served().write("long.rec", length=2 * 86400 * SECOND)
    assert "is ambiguous" in refusal(long, "--from", "13:00")
    assert report(long, "--from", "Jun  1 12:27:00").window.from_ns == 86400 * SECOND
    stepped = served()
    stepped.step_clock(5 * SECOND, START + 2 * SECOND)
    assert "is ambiguous" in refusal(stepped.write("back.rec"), "--from", "12:27:03.5")


def test_a_clock_step_does_not_shift_later_times():
    recording = served()
    recording.step_clock(2 * SECOND, START + 3602 * SECOND)
    summary = report(recording.write("run.rec"), "--from", "13:27:02", "--slowest", "handle")
    assert summary.window.from_ns == 2 * SECOND
    assert summary.slowest[0].begin_utc == "2023-05-31T13:27:02.001000000Z"


def test_a_window_counts_calls_where_they_began_and_clips_their_time(rec):
    before, after = report(rec, "--to", "2.05s"), report(rec, "--from", "2.05s")
    first, second = before.row("handle(Request&)"), after.row("handle(Request&)")
    assert (first.calls, first.inclusive_ns, first.max_ns) == (3, 69 * MS, 110 * MS)
    assert (second.calls, second.inclusive_ns, second.max_ns) == (7, 131 * MS, 10 * MS)
    assert (before.duration_ns, after.row("main").calls) == (2050 * MS, 0)
    assert "2.05s to 10s, which is 2023-05-31T12:27:02.050000Z to" in after.process.stdout
    assert "empty" in refusal(rec, "--from", "3s", "--to", "2s")


def test_at_lists_calls_in_flight_and_just_ended(rec):
    summary = report(rec, "--at", "12:27:02.120")
    assert [(call.name, call.tid) for call in summary.in_flight] == [("main", 100), ("read", 101)]
    slowest = summary.just_ended[0]
    assert (slowest.name, slowest.duration_ns) == ("handle(Request&)", 110 * MS)
    assert re.search(r"12:27:02.001000 .* 110 ms +100  handle", summary.process.stdout)
    shown = report(rec, "--at", "2.05s", "-r", "handle", "-r", "read").in_flight
    assert [(call.name, call.depth) for call in shown] == [("handle(Request&)", 0), ("read", 1)]
    # A stamp in whole seconds was written at some moment of that second.
    assert report(rec, "--at", "12:27:02").just_ended[0].duration_ns == 110 * MS


def test_filters(rec):
    assert report(rec, "--thread", "101").calls() == {"read": 10}
    assert report(rec, "--thread", "help*", "--pid", "100").calls() == {"read": 10}
    assert report(rec, "--within", "SELECT a:b").calls() == {"query": 5, "read": 5}
    assert report(rec, "--within", "query [UPDATE*]").row("read").inclusive_ns == 110 * MS
    assert report(rec, "-rprogram:handle", "-r", "pa*", "-x", "parse").calls() == {
        "handle(Request&)": 10
    }
    assert "did you mean parse" in refusal(rec, "--within", "prase")
    assert "no traced thread" in refusal(rec, "--thread", "7")


def test_slowest_calls_come_with_their_own_trees(rec):
    first, second = report(rec, "--slowest", "handle", "--limit", "2").slowest
    assert (first.begin_ns, first.duration_ns, second.duration_ns) == (2001 * MS, 110 * MS, 10 * MS)
    assert [(node.name, node.calls, node.exclusive_ns) for node in first.tree] == [
        ("handle(Request&)", 1, 4 * MS),
        ("parse", 1, MS),
        ("query", 1, 3 * MS),
        ("read", 1, 102 * MS),
    ]


def test_callers_callees_and_histogram(rec):
    summary = report(rec, "--callers", "read", "--histogram", "read")
    assert [(entry.name, entry.key, entry.inclusive_ns) for entry in summary.callers] == [
        (None, None, 500 * MS),
        ("query", "UPDATE t", 110 * MS),
        ("query", "SELECT a:b", 10 * MS),
    ]
    bars = re.findall(r"(\d+) +[\d.]+%  #+$", summary.process.stdout, re.MULTILINE)
    assert bars == ["9", "10", "1"]
    callees = report(rec, "--callers", "handle").callees
    assert sum(entry.inclusive_ns for entry in callees) == 200 * MS


def test_a_summary_reads_back_as_it_was_written(rec):
    table = spent("report", rec, "--from", "1s", "--threads", "--tree", "--json", "a.json").stdout
    text = Path("a.json").read_text()
    Path("saved.json").write_text("\ufeff" + json.dumps(json.loads(text), indent=1), newline="\r\n")
    assert spent("report", "saved.json", "--threads", "--tree", "--json", "b.json").stdout == table
    assert Path("b.json").read_text() == text
    assert "is a summary" in refusal("a.json", "--from", "2s")


def test_merging_gives_the_percentiles_of_all_calls():
    generator, durations, paths = random.Random(1), [], []
    for rank in range(4):
        recording = Recording(start=START - rank * SECOND, host=f"node{rank}")
        for index in range(500):
            durations.append(int(generator.lognormvariate(9 + rank, 0.5)))
            recording.call("step", index * 10 * MS, durations[-1])
        paths.append(recording.write(f"{rank}.rec"))
    spent("report", *paths[:2], "--json", "half.json")
    summary = report("half.json", *paths[2:])
    row, ordered = summary.row("step"), sorted(durations)
    assert (summary.files, row.calls, row.inclusive_ns) == (4, 2000, sum(durations))
    for rank, got in (1000, row.p50_ns), (1800, row.p90_ns), (1980, row.p99_ns):
        assert got == pytest.approx(ordered[rank - 1], rel=0.02)
    mean = sum(durations) / 2000
    assert row.stddev_ns == pytest.approx(
        (sum((d - mean) ** 2 for d in durations) / 2000) ** 0.5, abs=2
    )
    assert (row.file_spread.count, row.file_spread.max) == (4, sum(durations[1500:]))
    assert row.max_at_ns == (durations.index(ordered[-1]) - 1500) * 10 * MS
    assert [process.host for process in summary.processes] == [f"node{n}" for n in range(4)]
    assert summary.paths()["step"].calls == 2000


def test_two_functions_of_one_name_stay_apart_when_merged():
    for path, addresses in ("a.rec", [16, 32]), ("b.rec", [32]):
        recording = Recording()
        for address in addresses:
            region = recording.region("helper", build_id="abcd", address=address)
            recording.call(region, address * MS, address * US)
        recording.write(path)
    rows = report("a.rec", "b.rec").rows("helper")
    assert [(row.address, row.calls) for row in rows] == [("0x20", 2), ("0x10", 1)]


def test_what_is_not_exact_is_marked():
    summary = report(served().write("run.rec", lost=1234, final=False))
    assert (summary.events.lost, summary.cut_short) == (1234, True)
    for mark in "cut short", "Lost: 1,234 events", "main  (1 open)":
        assert mark in summary.process.stdout


def test_files_that_cannot_be_read_are_named(rec):
    data = Path(rec).read_bytes()
    for content, cause in [
        (b"", "is empty"),
        (b"\x7fELF\0\0", "neither a recording nor"),
        (b'{"traceEvents": []}', "not a summary"),
        (
            b'{"format": "spent-summary",\n"version": 1, "regions": [',
            "line 2: the JSON is cut short",
        ),
        (data[:40], "cut short before"),
        (data[:-9] + b"damage..!", "fails its checksum"),
        (data + data, "more follows its end"),
        (data[:8] + b"\x09" + data[9:], "format version 9"),
    ]:
        Path("bad").write_bytes(content)
        message = refusal("bad")
        assert "bad" in message and cause in message
    assert "No such file" in refusal("absent")
    assert "Is a directory" in refusal(".")


def test_a_recording_can_come_through_a_pipe_and_is_never_overwritten(rec):
    piped = run(["sh", "-c", f"cat {rec} | {SPENT} report -"])
    assert piped.stdout == spent("report", rec).stdout
    other = served().write("other.rec")
    assert "is being read" in refusal(rec, "--json", rec)
    assert "would replace the recording" in refusal("--json", other, rec)
    assert Path(other).read_bytes() == Path(rec).read_bytes()


HOSTILE = b'a"b</script>=cmd;\n\x1b[2J\xff\xc2\x9b'


def hostile_recording():
    recording = Recording(host=HOSTILE)
    recording.thread(100, HOSTILE)
    return recording.call(recording.region(HOSTILE, key=HOSTILE), MS, MS).write("run.rec")


@pytest.mark.parametrize(
    "arguments", ["--threads --tree", "--at 1.5ms", "--slowest * --callers * --histogram *"]
)
def test_hostile_names_stay_text(arguments):
    summary = report(hostile_recording(), *arguments.split())
    assert summary.regions[0].name == HOSTILE.decode(errors="replace")
    assert r'a"b</script>=cmd;\n\x1b[2J\xff\u009b' in summary.process.stdout
    assert summary.process.stdout.replace("\n", "").isprintable()


def test_a_terminal_gets_colour_and_names_that_fit():
    name = "llvm::PassManager<" + "llvm::Function, " * 30 + "int>::run(llvm::Function&, int)"
    path = Recording().call(name, 0, MS).write("run.rec")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 90))
    Process([SPENT, "report", path], stdout=theirs, env={"TERM": "xterm", "NO_COLOR": ""}).wait()
    text = os.read(ours, 65536).decode()
    os.close(ours)
    os.close(theirs)
    assert "\x1b[1m" in text and "llvm::PassManager<..>::run(..)" in text
    assert max(map(len, re.sub(r"\x1b\[[\d;]*m", "", text).splitlines())) <= 90
    assert name in spent("report", path).stdout


def test_names_are_added_by_build_id():
    program = build("awkward.c", "-O1", "-g", "-Wl,--build-id")
    build_id = re.search(r"Build ID: (\w+)", run([tool("readelf"), "-n", program]).stdout)[1]
    address = int(re.search(r"(\w+) T main$", run([tool("nm"), program]).stdout, re.M)[1], 16)
    recording, unnamed = Recording(), f"program+{address:#x}"
    recording.call(recording.region(unnamed, build_id=build_id, address=address), 0, MS)
    path = recording.write("run.rec")
    debug = Path("debug/.build-id", build_id[:2], build_id[2:] + ".debug")
    debug.parent.mkdir(parents=True)
    run([tool("objcopy"), "--only-keep-debug", program, debug])
    assert report(path).calls() == {unnamed: 1}
    for symbols in program, debug, "debug":
        row = report(path, "--symbols", symbols, "--within", "main").regions[0]
        assert (row.name, row.aliases, Path(row.file).name) == ("main", [unnamed], "awkward.c")
    other = report(path, "--symbols", SPENT)
    assert other.calls() == {unnamed: 1} and "named nothing" in other.process.stderr
