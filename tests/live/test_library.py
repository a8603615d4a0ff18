"""The installed library, through pkg-config and under the sanitizers."""

import re
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, Process, Summary, Target, build, report, run, spent
from harness.installation import link

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("name, table", [("libspent.so", "-D"), ("libspent.a", "-g")])
def test_exports_are_what_the_header_declares(prefix, name, table):
    listing = run(["nm", table, "--defined-only", prefix / "lib" / name]).stdout
    header = (prefix / "include/spent/spent.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w.*\b(spent_\w+)\(", header, re.MULTILINE))
    assert set(re.findall(r"^\w+ [^A] (\w+)", listing, re.MULTILINE)) == declared


def test_it_has_no_means_to_print_exit_or_take_signals(prefix):
    used = set(re.findall(r" U (\w+)", run(["nm", "-D", prefix / "lib/libspent.so"]).stdout))
    assert "g_free" in used
    assert not used & {"stdout", "stderr", "printf", "puts", "exit", "signal", "sigaction"}


@pytest.mark.bpf
@pytest.mark.parametrize("static", [False, True])
def test_a_program_traces_itself_and_is_left_as_it_was(prefix, static):
    done = run(link(prefix, PROGRAMS / "library_host.c", static))
    assert done.stdout + done.stderr == ""


@pytest.mark.bpf
def test_the_manual(prefix):
    page = (ROOT / "docs/library.md").read_text()
    outputs = []
    for code in re.findall(r"```c\n(.*?)```", page, re.DOTALL):
        Path("program.c").write_text(code)
        outputs.append(run(link(prefix, "program.c")).stdout)
    traced, read, table = outputs
    Path("naps.json").write_text(traced)
    live = Summary.load(Path("naps.json")).row("nap")
    assert live.calls == live.ended == 13
    assert report("naps.rec").row("nap") == live
    assert read == "13 calls took 1 ms or more\n"
    assert re.search(r"1\.00 us +300 ns .* step", table), table


@pytest.mark.bpf
def test_watch_example(prefix):
    watch = link(prefix, EXAMPLES / "watch.c")
    target = Target(build("library_target.c"))
    assert "no function matches" in run([*watch, target.pid, "absent"], status=1).stderr
    watcher = Process([*watch, target.pid, "outer"], stdin=subprocess.PIPE)
    watcher.wait_for("attached")
    target.popen.stdin.close()
    assert re.fullmatch(rf"{target.pid} outer: 7 calls, \d+ ns\n", watcher.wait().stdout)


def test_paths_example(prefix):
    spent("record", "-o", "run.rec", "-r", "outer", "-r", "inner", "--", build("library_target.c"))
    paths = link(prefix, EXAMPLES / "paths.cpp")
    assert run([*paths, "run.rec"]).stdout == "outer: 7\nouter > inner: 21\n"
    assert "paths.cpp" in run([*paths, EXAMPLES / "paths.cpp"], status=1).stderr
