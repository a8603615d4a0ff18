"""The built-in presets, against the statistics that each program keeps of itself."""

import collections
import json
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, Postgres, Target, Tracer, build, launch, run, spent, tool
from harness.tracer import GATE

PYTHON = "/usr/bin/python3"


def counters(summary):
    return {each.name: each["count"] for each in summary.counters}


def calls_in(summary, *groups):
    calls = collections.Counter()
    for row in summary.regions:
        if row.group in groups and row.calls:
            calls[row.name] += row.calls
    return calls


def test_presets_are_listed_and_explained():
    listing = spent("presets").stdout
    for name in ("llvm-passes", "markers", "openmp", "postgres", "python"):
        assert re.search(rf"^{name} +\w", listing, re.M)
        Path("copy.spent").write_text(spent("presets", name).stdout)
        spent("presets", "copy.spent")
    assert "did you mean llvm-passes?" in spent("presets", "llvm", status=2).stderr


@pytest.fixture(params=["opt", "opt-19"])
def llvm(request):
    directory = Path(tool(request.param)).resolve().parent
    flags = ["-O1", "-Xclang", "-disable-llvm-passes", "-D_GNU_SOURCE", "-S", "-emit-llvm"]
    clang = directory / "clang"
    run([clang if clang.exists() else tool("clang"), *flags, PROGRAMS / "rules.c"])
    return directory


def by_class(names):
    """The log spells template arguments by their aliases, so count without them."""
    return collections.Counter(re.sub(r"<.*|^[({]anonymous.*?::", "", name) for name in names)


def assert_new_manager_counts(summary, log):
    expected = by_class(re.findall(r"^ *Running (?:pass|analysis): (.*?) on ", log, re.M))
    found = by_class(calls_in(summary, "passes", "analyses").elements())
    assert len(expected) > 60
    assert {name: found[name] for name in expected} == expected
    unlisted = [name for name in found if name not in expected]
    assert all(re.search("PassManager|Adaptor|PassInstrumentation", name) for name in unlisted)


def assert_legacy_counts(summary, log):
    """The log has descriptions, not classes, so compare how many passes ran how often."""
    expected = collections.Counter(re.findall(r"Executing Pass '(.*)' on ", log))
    found = calls_in(summary, "legacy passes")
    assert len(expected) > 60
    assert sorted(found.values()) == sorted(expected.values())
    assert found["MachineCSE"] == expected["Machine Common Subexpression Elimination"] > 0
    assert not any(row.open or row.unmatched or row.unmeasured for row in summary.regions)


def test_opt_counts_equal_its_own_log(llvm):
    command = [llvm / "opt", "-passes=default<O2>", "-S", "rules.ll"]
    summary = launch(command, "--preset", "llvm-passes")
    assert_new_manager_counts(summary, run([*command, "-debug-pass-manager"]).stderr)


def test_llc_counts_equal_its_own_log(llvm):
    command = [llvm / "llc", "-O2", "rules.ll", "-o", "-"]
    summary = launch(command, "--preset", "llvm-passes")
    assert_legacy_counts(summary, run([*command, "-debug-pass=Executions"]).stderr)
    assert counters(summary)["Instruction Selection"] >= counters(summary)["DAG Legalization"] > 9


def test_phases_are_timed_when_llvm_times_them(llvm):
    command = [llvm / "llc", "-time-passes", "rules.ll", "-o", "-"]
    summary = launch(command, "--preset", "llvm-passes")
    assert calls_in(summary, "phases") == counters(summary)


def test_clang_shows_both_managers():
    command = [tool("clang"), "-O2", "-D_GNU_SOURCE", "-S", "-o", "-", PROGRAMS / "rules.c"]
    summary = launch(command, "--preset", "llvm-passes")
    log = run([*command, "-Xclang", "-fdebug-pass-manager", "-mllvm", "-debug-pass=Executions"])
    assert_new_manager_counts(summary, log.stderr)
    assert_legacy_counts(summary, log.stderr)


OPENMP_COUNTS = {
    "omp.parallel": 5 + 2 + 1 + (1 + 3 + 1) + 1 + 2,
    "omp.nested_parallel": 3,
    "omp.teams": 1,
    "omp.loop_dynamic": (1 + 2) * 3,
    "omp.barrier": 7 * 3,
    "omp.critical": 2 * 11 * 3,
    "omp.taskyield": 1,
    "omp.task_submitted": 14,
    "omp.task_executed": 14,
    "omp.task_cancelled": 1,
}


@pytest.mark.parametrize("flags", [["-O2", "-s"], ["-O0"], ["-O2", "-fno-plt"]], ids=str)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_counts(compiler, flags):
    program = build("openmp.c", "-fopenmp", *flags, compiler=compiler)
    environment = {"OMP_WAIT_POLICY": "passive", "OMP_CANCELLATION": "true"}
    summary = launch(program, "--preset", "openmp", env=environment)
    found, expected = counters(summary), dict(OPENMP_COUNTS)
    only_libomp = {"omp.loop_static": 5 * 3, "omp.distribute": 2}
    unavailable = {each.name for each in summary.skipped}
    if compiler == "clang":
        assert found.pop("omp.task_stolen", 0) == summary.process.measured["stolen"]
        expected.update(only_libomp)
    assert unavailable == ({*only_libomp, "omp.task_stolen"} if compiler == "gcc" else set())
    assert found == expected

    regions = calls_in(summary, "openmp")
    for name in {"omp.loop_static", "omp.loop_dynamic", "omp.barrier"} & set(expected):
        assert regions[name] == expected[name]
    assert summary.row("omp.critical", key="hold").calls == expected["omp.critical"]
    assert not any(row.unmatched or row.open for row in summary.regions)
    assert 5 * 3 in calls_in(summary, "parallel regions").values()
    (threads,) = summary["values"]
    assert (threads.name, int(threads.min), int(threads.max)) == ("omp.set_num_threads", 3, 5)


def test_the_runtime_is_shown_only_to_developers():
    program = build("openmp.c", "-fopenmp")
    options = {"env": {"OMP_WAIT_POLICY": "passive"}}
    assert not calls_in(launch(program, "--preset", "openmp", **options), "runtime")
    summary = launch(program, "--preset", "openmp", "--level", "developer", **options)
    assert calls_in(summary, "runtime")["GOMP_task"] == 14


@pytest.fixture
def database():
    with Postgres("shared_preload_libraries=pg_stat_statements") as server:
        server.pgbench("-iq").wait()
        server.sql("create extension pg_stat_statements")
        yield server


def trace_postgres(server, preset):
    return Tracer("-p", server.pid, "--follow", "--max-overhead", "off", "--preset", preset)


def shape(query):
    return re.sub(r"\?(, \.\.\.)?|\$\d+(, \$\d+)*", "#", query).rstrip(";")


@pytest.mark.parametrize("mode", ["simple", "prepared"])
def test_queries_equal_pg_stat_statements(database, mode):
    tracer = trace_postgres(database, "postgres:by-query")
    Path("script.sql").write_text(
        f"\\if :started = 0\n\\shell {GATE}\n\\set started 1\n\\endif\n"
        "\\set id random(1, 1000)\n"
        "BEGIN;\n"
        "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :id;\n"
        "SELECT abalance FROM pgbench_accounts WHERE aid = :id;\n"
        "UPDATE pgbench_branches SET bbalance = bbalance - :id WHERE bid = 1;\n"
        "INSERT INTO pgbench_history (tid, bid, aid) VALUES (1, 1, :id);\n"
        "END;\n"
    )
    database.sql("select pg_stat_statements_reset()")
    options = "-n", "-M", mode, "-c3", "-t101", "-Dstarted=0", "-fscript.sql"
    tracer.follow(database.pgbench_command(*options))
    summary = tracer.stop()

    listing = "select json_object_agg(query, calls) from pg_stat_statements where calls > 100"
    expected = {shape(text): calls for text, calls in json.loads(database.sql(listing)).items()}
    found = {shape(row.key): row.calls for row in summary.rows("execute") if row.calls > 100}
    # PostgreSQL 15 counts a prepared BEGIN or END only the first time.
    assert found == {"BEGIN": 303, "END": 303, **expected}
    assert list(found.values()) == [303] * 6
    assert sum(row.calls for row in summary.rows("plan")) > 0
    assert len({thread.pid for thread in summary.threads if thread.rows("execute")}) >= 3


def test_a_failed_query_derails_nothing(database):
    tracer = trace_postgres(database, "postgres")
    queries = "select 1/(random()*0)::int;\nselect 1;\n" * 5
    Path("script.sql").write_text(f"\\set ON_ERROR_STOP 0\n\\! {GATE}\n{queries}")
    tracer.follow([*database.psql_command(), "-fscript.sql"])
    summary = tracer.stop()
    execute = summary.row("execute")
    assert (execute.calls, execute.unwound, execute.open) == (10, 5, 0)
    assert summary.paths()["query/execute"].calls == 10


@pytest.fixture
def probed_python():
    if "function__entry" not in run([tool("readelf"), "-n", PYTHON]).stdout:
        pytest.skip("this Python has no probes for functions")


def test_python_calls_equal_cprofile(probed_python):
    script = PROGRAMS / "calls.py"
    summary = launch([PYTHON, script], "--preset", "python")
    expected = json.loads(run([PYTHON, script, "profile"]).stdout.splitlines()[-1])
    at_import = ("<module>", "First", "Second")
    rows = [row for row in summary.regions if row.file == str(script) and row.name not in at_import]
    assert {f"{row.name}:{row.line}": row.calls for row in rows} == expected
    assert len(expected) > 6 and not summary.events.lost
    assert summary.row("import", key="colorsys").calls == 1
    assert summary.row("gc", key="2").calls >= 3


def test_python_is_attached_in_the_middle_of_its_calls(probed_python):
    target = Target([PYTHON, PROGRAMS / "calls.py"])
    tracer = Tracer("-p", target.pid, "--max-overhead", "off", "--preset", "python")
    target.release().wait()
    summary = tracer.finish()
    assert summary.row("fibonacci").calls == 1973
    assert summary.paths()["work/numbers"].calls == 8
