"""--auto and --under on a program whose right answers are known."""

import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    Process,
    Target,
    Tracer,
    attach,
    build,
    changed_code,
    launch,
    report,
    run,
    spent,
)


def serve(*flags, **options):
    return Target([build("service.c", *flags, **options), "serve"])


def busiest(summary):
    """The first row, unless a loaded machine has kept another waiting for a CPU."""
    return max(summary.regions, key=lambda row: row.exclusive_cpu_ns or 0)


def find(target, *arguments):
    return Tracer("-p", target.pid, "-d", "1s", *arguments).finish()


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", ["-O2"]), ("gcc", ["-O0"]), ("clang", ["-O2", "-fno-omit-frame-pointer", "-static"])],
    ids=str,
)
def test_an_affordable_caller_stands_for_a_hot_leaf(compiler, flags):
    target = serve(*flags, compiler=compiler)
    summary = find(target)
    assert busiest(summary).name == "digest" and busiest(summary).coverage == 1
    assert not summary.rows("mix") and "mix, inside digest" in summary.process.stdout
    assert summary.overhead <= 0.05
    assert changed_code(target.pid) == []


def test_a_rare_slow_call_that_shares_its_exit_with_hot_ones():
    summary = find(Target([build("command_table.c")]), "-x", "sort_keys")
    assert summary.row("keys").coverage == 1
    assert "matches, inside keys" in summary.process.stdout
    assert "sort_keys, probably inside keys" in summary.process.stdout


def test_sampling_is_part_of_the_overhead():
    """Only main() is traced, and it is never called. A sample takes more than a microsecond."""
    excluded = ["-x", "long_query", "-x", "digest", "-x", "mix", "-x", "checksum", "-x", "*poll"]
    summary = find(Target([build("service.c"), "query"]), *excluded)
    samples = summary.row("main").cpu_ns / 10e6
    assert summary.overhead * summary.duration_ns > samples * 1000


def test_waiting_is_shown_apart():
    summary = find(serve())
    sleeper = summary.row("doze")
    assert sleeper.blocked_ns > 0.99 * summary.duration_ns
    assert sleeper.inclusive_ns > summary.row("digest").inclusive_ns
    ranking = [row.name for row in summary.regions]
    assert ranking.index("digest") < ranking.index("doze")


def test_threads_that_end_between_two_samples():
    summary = find(Target([build("service.c"), "spawn"]))
    assert {"render", "errand"} & set(summary.calls())
    assert "no CPU time" not in summary.process.stdout


def test_the_selection_can_be_used_again():
    target = serve()
    first = find(target)
    options = shlex.split(re.search(r"--cpu-time -r .*", first.process.stdout)[0])
    called = {row.name for row in first.regions if row.calls > row.open}
    assert "digest" in called and called <= set(find(target, *options).calls())


def test_what_is_excluded_gives_way_to_its_caller():
    summary = find(serve(), "-x", "digest")
    assert busiest(summary).name == "handle" and not summary.rows("digest")


def test_auto_adds_to_named_regions():
    assert {"checksum", "digest"} <= set(find(serve(), "--auto", "-r", "checksum").calls())


def address_of(program, name):
    return int(re.search(rf"^(\w+) T {name}$", run(["nm", program]).stdout, re.MULTILINE)[1], 16)


def test_functions_without_names_take_part_and_can_be_named_later():
    program = build("service.c")
    run(["strip", shutil.copy(program, "service")])
    target = Target(["./service", "serve"])
    spent("record", "-p", target.pid, "-d", "1s", "-o", "run.rec")
    summary = report("run.rec")
    assert busiest(summary).name == f"service+{address_of(program, 'digest'):#x}"
    assert "have no names" in summary.process.stdout and "--debuginfod" in summary.process.stdout

    run(["objcopy", "--only-keep-debug", program, "service.debug"])
    named = report("run.rec", "--symbols", "service.debug")
    assert busiest(named).name == "digest" and busiest(named).file.endswith("service.c")
    assert busiest(named).calls == busiest(summary).calls


def test_a_call_in_progress_is_open_and_has_its_children():
    summary = find(Target([build("service.c"), "query"]))
    query = summary.row("long_query")
    assert (query.calls, query.open) == (1, 1)
    assert query.inclusive_ns == summary.duration_ns
    assert summary.paths()["main/long_query/digest"].calls == summary.row("digest").calls


def test_a_call_in_progress_ends_without_a_duration():
    target = Target([build("service.c"), "query"])
    tracer = Tracer("-p", target.pid)
    target.release().wait()
    query = tracer.finish().row("long_query")
    assert query.calls == 1 and query.unmeasured == 0 and query.mean_ns is None


def test_an_idle_target_says_where_it_waits():
    summary = find(Target([build("service.c"), "count", 1]))
    assert re.search(r"100.0% +\w*read < main", summary.process.stdout)
    assert summary.row("main").blocked_ns > 0.99 * summary.duration_ns


def test_an_idle_target_is_traced_when_it_wakes():
    summary = attach([build("service.c"), "count", 31], "-x", "mix", budget=None)
    assert summary.row("handle").calls == summary.row("digest").calls == 31


def test_a_launched_command_gets_its_samples_explained():
    summary = launch([build("service.c"), "count", 101], "--auto", "-x", "mix")
    assert summary.row("digest").calls == 101
    assert "mix, inside digest" in summary.process.stderr


def test_a_sample_whose_stack_breaks_off_is_not_placed_outside():
    left_out = ["-x", "opaque", "-x", "plain", "-x", "main", "-x", "_start"]
    shown = launch(build("no_tables.c"), "--auto", *left_out).process.stderr
    assert "opaque, callers unknown" in shown
    assert "plain, outside all that is traced" in shown


@pytest.mark.parametrize("trace", [launch, attach])
def test_under_counts_only_inside(trace):
    """rest() calls checksum() too."""
    command = [build("service.c"), "count", 31]
    summary = trace(command, "--under", "handle", "--depth", 1)
    assert summary.calls() == {"handle": 31, "digest": 31, "getppid": 31, "checksum": 62}
    assert [node.name for node in summary.tree if node.parent is None] == ["handle"]


def test_under_goes_deeper_and_into_libraries():
    summary = launch([build("service.c"), "count", 7], "--under", "rest")
    assert summary.paths()["rest/usleep"].calls == summary.paths()["rest/checksum"].calls == 7
    assert summary.paths()["rest/checksum/clock_gettime"].calls > 7
    assert not summary.rows("digest")


def test_under_follows_calls_from_library_to_library():
    """Whichever of them is planned first."""
    Path("inner.c").write_text("void leaf(void) {} void inner(void) { leaf(); }")
    Path("outer.c").write_text("void inner(void); void outer(void) { inner(); }")
    Path("main.c").write_text("void outer(void); int main(void) { outer(); outer(); }")
    for name in ("inner", "outer"):
        run(["gcc", "-shared", "-fPIC", "-o", f"lib{name}.so", f"{name}.c"])
    for order in (["-linner", "-louter"], ["-louter", "-linner"]):
        run(["gcc", "main.c", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", *order])
        summary = launch(["./a.out"], "--under", "outer")
        assert summary.calls() == {"outer": 2, "inner": 2, "leaf": 2}


def test_under_a_function_of_a_late_library():
    plugin = build("lifecycle_plugin.c", "-shared", "-fPIC", "-O0")
    summary = launch([build("lifecycle.c"), "load", plugin], "--under", "on_load")
    assert summary.calls() == {"on_load": 1, "plugin_work": 7}


def test_under_finds_calls_through_pointers_and_a_recording_agrees():
    spent(
        "record", "-p", serve().pid, "-d", "1s", "--under", "handle", "-o", "run.rec", "--depth", 1
    )
    summary = report("run.rec")
    assert abs(summary.row("render").calls - summary.row("handle").calls) <= 1
    assert summary.row("checksum").calls <= 2 * summary.row("handle").calls


def test_under_a_name_that_is_not_there():
    assert "handle" in spent("stat", "-p", serve().pid, "--under", "handel", status=2).stderr


def test_ctrl_c_while_sampling():
    target = serve()
    tracer = Tracer("-p", target.pid, wait=False)
    tracer.wait_for("spent: sampling")
    tracer.signal(signal.SIGINT)
    assert tracer.wait(None).status in (0, 2)
    assert changed_code(target.pid) == []


def test_a_target_that_ends_while_it_is_sampled():
    target = Process(["sleep", 1000])
    tracer = Tracer("-p", target.pid, wait=False)
    tracer.wait_for("spent: sampling")
    target.kill()
    assert tracer.wait(None).status in (0, 2)
    assert tracer.status == 0 or re.search("has exited|no such process", tracer.stderr)
