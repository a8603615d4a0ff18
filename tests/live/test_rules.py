"""The region language and the markers, on programs whose right answers are known."""

import re
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, Target, Tracer, attach, build, launch, run, spent, tool


def rules(*texts):
    return [word for text in texts for word in ("-e", text)]


def keys(summary, name):
    return {row.key: row.calls for row in summary.rows(name) if row.calls}


def counters(summary):
    return {(each.name, each.get("key")): each["count"] for each in summary.counters}


def value(summary, name):
    (found,) = [each for each in summary["values"] if each.name == name]
    return found["count"], int(found.sum), int(found.min), int(found.max)


@pytest.fixture(params=["gcc -O2", "clang -O0"])
def program(request):
    compiler, level = request.param.split()
    return build("rules.c", level, compiler=compiler)


@pytest.mark.kernels
def test_rows_split_by_arguments():
    summary = attach(
        build("rules.c"),
        *rules(
            'time serve as "field" by i16[arg0]',
            'time serve as "name" by str([[arg0 + 8] + 8])',
            'time serve as "slice" by str(arg2, arg3)',
        ),
    )
    assert keys(summary, "field") == {"-1": 4, "0": 7, "1": 3}
    assert keys(summary, "slice") == {"ab": 6, "abc": 5, "forward": 3}
    names = keys(summary, "name")
    assert (names["ada"], names["(unreadable)"], sum(names.values())) == (6, 3, 14)
    assert "\033[31m" not in summary.process.stdout + summary.process.stderr


def test_conditions_counters_and_values(program):
    summary = launch(
        program,
        *rules(
            'count serve if i32(arg1) < 0 or str(arg2) ~ "for*" as "odd"',
            'count spill add arg6 as "seventh"',
            'value arg7 at spill as "eighth"',
            'value i32(arg1) at serve as "size"',
            'count serve by symbol(caller) as "callers" if arg3 != 7',
        ),
    )
    assert counters(summary) == {("odd", None): 7, ("seventh", None): 21, ("callers", "main"): 11}
    assert value(summary, "eighth") == (7, -21, -6, 0)
    assert value(summary, "size") == (14, 161, -4, 50)
    assert not summary.regions


def test_return_values_follow_tail_calls(program):
    summary = launch(
        program,
        *rules(
            'value retval at exit(forward) as "forwarded"',
            "set size = i32(arg1) at serve",
            'value retval - size at exit(serve) as "gain"',
            'count exit(parse) as "parsed"',
        ),
    )
    assert value(summary, "forwarded") == (3, 300, 100, 100)
    assert value(summary, "gain") == (14, 161, -4, 50)
    assert counters(summary) == {("parsed", None): 7}


def test_a_result_that_cannot_be_seen_is_marked():
    summary = launch(build("rules.c"), *rules("value retval at exit(parse)"))
    assert counters(summary) == {("parse", "(unreadable)"): 7}
    assert not summary["values"]


def test_a_counter_never_wraps_below_zero():
    summary = launch(build("rules.c"), *rules("count serve add i32(arg1)"))
    assert counters(summary) == {("serve", None): 171, ("serve", "(negative)"): 10}


def test_times_by_key_beside_a_plain_selection(program):
    summary = launch(program, "-r", "main", *rules("time wait_for by i32(arg0)"))
    assert keys(summary, "wait_for") == {"1": 3, "3": 3}
    total = sum(row.inclusive_ns for row in summary.rows("wait_for"))
    assert summary.process.measured["waited"] <= total <= summary.row("main").inclusive_ns
    assert summary.row("wait_for", key="3").min_ns >= 3_000_000
    assert summary.row("wait_for", key="3").file.endswith("rules.c")


def test_keys_beyond_the_limit_share_a_row(program):
    summary = launch(program, *rules("time spill by arg6 limit 3", "count spill as arg6 limit 2"))
    assert keys(summary, "spill") == {"0": 1, "1": 1, "2": 1, "other": 4}
    assert counters(summary) == {("0", None): 1, ("1", None): 1, ("other", None): 5}


def test_a_keyed_span_ends_on_another_thread(program):
    summary = launch(program, *rules('span submit to complete key arg0 as "job"'))
    job = summary.row("job")
    assert (job.calls, job.open, job.unmatched) == (5, 0, 1)
    assert job.min_ns >= summary.process.measured["waited"]


def test_a_span_whose_condition_fails_takes_its_end_with_it(program):
    summary = launch(program, *rules('span wait_for if arg0 & 2 to exit(wait_for) as "long"'))
    long = summary.row("long")
    assert (long.calls, long.unmatched) == (3, 0)
    assert long.min_ns >= 3_000_000


@pytest.mark.parametrize("flags", [["-s"], ["-s", "-no-pie", "-fno-pie"], ["-static"]], ids=str)
def test_virtual_functions_by_class_and_dynamic_type(flags):
    program = build("shapes.cpp", "-fno-devirtualize", *flags)
    summary = launch(program, *rules("time virtual(geo::Shape, 2) by type(arg0)"))
    assert keys(summary, "geo::Square") == {"geo::Square": 3, "geo::Tile": 5}
    assert keys(summary, "geo::Circle") == {"geo::Circle": 7}


def test_a_slot_is_derived_from_a_method():
    program = build("shapes.cpp", "-fno-devirtualize")
    summary = launch(program, *rules('count virtual(geo::*, geo::Circle::area) as "areas"'))
    assert counters(summary) == {("areas", None): 15}


def test_callbacks_are_found_in_a_stripped_program():
    summary = launch(build("rules.c", "-s"), *rules("time passed(pthread_create, arg2)"))
    (row,) = summary.regions
    assert row.calls == 1 and row.name.startswith("rules+0x")


@pytest.mark.kernels
@pytest.mark.parametrize("compiler, level", [("gcc", "-O2"), ("clang", "-O2"), ("gcc", "-O0")])
def test_markers(compiler, level):
    summary = launch(build("marks.c", level, "-s", compiler=compiler), "--preset", "markers")
    step = summary.row("step")
    assert (step.calls, step.group, Path(step.file).name) == (11, "work", "marks.c")
    assert 'SPENT_SCOPE("step")' in Path(step.file).read_text().splitlines()[step.line - 1]
    assert summary.process.measured["spun"] <= step.inclusive_ns
    assert summary.paths()["all steps/step"].calls == 11
    assert [summary.row(f"job {number}").calls for number in range(3)] == [3, 2, 2]
    assert counters(summary) == {("bytes", None): 1100, ("job", None): 21}
    assert value(summary, "number") == (11, 22, -3, 7)
    assert not summary.rows("inner")


def test_stray_and_crossed_ends_derail_nothing():
    summary = launch(build("marks.c"), "--preset", "markers")
    assert summary.row("never begun").unmatched == 1
    assert summary.row("crossed").crossed == 1
    assert summary.paths()["afterwards"].calls == 1
    assert not any(row.open for row in summary.regions)


def test_a_launch_gets_markers_among_its_functions():
    summary = launch(build("marks.c"), "--level", "developer")
    paths = {re.sub("^_start/", "", path): node.calls for path, node in summary.paths().items()}
    assert paths["main/all steps/step/step/inner"] == 6
    assert all(paths.values())
    assert counters(summary)["even", None] == 6


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_scopes_end_when_exceptions_leave_them(compiler):
    summary = launch(build("marks_scopes.cpp", compiler=compiler), "--preset", "markers")
    paths = {path: node.calls for path, node in summary.paths().items()}
    assert paths == {
        "attempt": 7,
        "attempt/try": 7,
        "attempt/try/thrower": 11,
        "attempt/handler": 3,
    }
    assert not any(row.open or row.unmatched or row.crossed for row in summary.regions)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("off", [[], ["-DSPENT_NO_MARKS"]], ids=str)
def test_the_header_compiles_without_warnings(compiler, off):
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror", *off]
    both = [f"-I{ROOT}/include", "-fsyntax-only", *strict]
    run([tool(compiler), "-std=c++11", *both, PROGRAMS / "marks_scopes.cpp"])
    marked = build("marks.c", "-std=c99", "-fPIC", "-shared", *strict, compiler=compiler)
    assert ("Provider: spent" in run([tool("readelf"), "-n", marked]).stdout) == (not off)


def test_gdb_sees_the_markers():
    script = ["break -probe-stap spent:value", "run", "print (char *)$_probe_arg0"]
    script += ["print $_probe_arg3"]
    command = [tool("gdb"), "-nx", "-batch", *(f"-ex={each}" for each in script), build("marks.c")]
    output = run(command, env={"DEBUGINFOD_URLS": ""}).stdout
    assert '"number"' in output and "$2 = -3" in output


@pytest.mark.parametrize(
    "rule, words",
    [
        ("time srve", "did you mean serve?"),
        ("span usdt(spent:stap)", "no probe matches 'spent:stap__start'"),
        ("time virtual(Nothing, 2)", "no class that matches 'Nothing'"),
        ("time serve by agr0", "-e:1:15: no rule sets a variable 'agr0'"),
    ],
)
def test_mistakes_are_errors_at_once(rule, words):
    target = Target(build("rules.c"))
    assert words in spent("stat", "-p", target.pid, "-e", rule, status=2).stderr


def test_a_preset_that_fits_nothing_is_an_error():
    target = Target(build("rules.c"))
    error = spent("stat", "-p", target.pid, "--preset", "openmp", status=2).stderr
    assert "nothing of the preset openmp is in rules" in error


def test_a_preset_file_as_windows_saves_it():
    text = (
        'option big "x"\n  count serve  as "all" \n\tcount serve if arg1 == 50 as "big"\nwhen big'
    )
    Path("my rules.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    summary = launch(build("rules.c"), "--preset", "my rules.txt:big")
    assert counters(summary) == {("all", None): 14, ("big", None): 3}


def test_sampling_never_cuts_a_span_short():
    target = Target(build("marks_nested.c"))
    tracer = Tracer("-p", target.pid, "--preset", "markers")
    target.release().wait()
    outer = tracer.finish().row("same", key=None, line=10)
    assert 0 < outer.coverage < 1
    assert outer.min_ns is None or outer.min_ns >= 200_000
