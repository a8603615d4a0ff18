"""Programs that switch or move their stacks, or that generate code."""

import pytest
from harness import BUILD, PROGRAMS, attach, build, launch, regions, spent, tool
from harness.checks import assert_bounded, assert_consistent, assert_ended, assert_tree


def selectors(program):
    return regions("resume", "task", "stage", "chore", module=program.name)


def check_fibers(summary):
    assert_tree(summary, {"resume": 36, "task": 3, "task/stage": 33, "task/stage/chore": 66})
    for row in summary.regions:
        assert_ended(row, row.calls)
    assert summary.row("stage").inclusive_ns >= summary.target.measured["least_ns"]
    assert_consistent(summary)


@pytest.mark.parametrize("trace", [attach, launch])
@pytest.mark.parametrize(
    "scenario",
    ["one-thread", "inside-thread-stack", pytest.param("migrating", marks=pytest.mark.kernels)],
)
def test_ucontext(scenario, trace):
    program = build("contexts.c")
    check_fibers(trace([program, scenario], *selectors(program)))


def test_abandoned_fibers_stay_open():
    program = build("contexts.c")
    summary = launch([program, "abandoned"], *selectors(program))
    assert_ended(summary.row("task"), 3, open=3)
    assert_ended(summary.row("stage"), 33, open=3)
    assert_ended(summary.row("chore"), 63)


@pytest.mark.parametrize("library", ["-lboost_context", "-l:libboost_context.a"])
@pytest.mark.parametrize("scenario", ["one-thread", "migrating"])
def test_boost_context(scenario, library):
    program = build("boost_contexts.cpp", library)
    check_fibers(launch([program, scenario], *selectors(program)))


def test_an_unknown_stack_switch_is_right_or_marked():
    summary = launch(build("own_switch.c"), "-r", "produce", "-r", "own_switch:consume")
    assert summary.calls() == {"produce": 29, "consume": 29}
    nested = [path for path in summary.paths() if "/" in path]
    assert not nested or summary.row("produce").unmeasured + summary.row("consume").unmeasured


@pytest.mark.parametrize(
    "flags, trace",
    [
        pytest.param([], attach, marks=pytest.mark.kernels),
        (["-ldflags=-s -w"], launch),
        (["-buildmode=pie"], launch),
        (["-gcflags=-N -l"], launch),
    ],
    ids=["plain", "stripped", "pie", "unoptimised"],
)
def test_go(flags, trace):
    check_goroutines(trace, build("goroutines.go", *flags))


def build_with_old_go(version, *flags):
    go = BUILD / "old-go" / version / "bin" / "go"
    if not go.exists():
        pytest.skip("needs `make old-go`")
    return build("goroutines.go", *flags, compiler=go)


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-buildmode=pie"]], ids=str)
@pytest.mark.parametrize("version", ["1.12", "1.16", "1.17"])
def test_go_before_1_18(version, flags):
    program = build_with_old_go(version, *flags)
    job = check_goroutines(launch, program).row("main.job")
    assert job.file.endswith("goroutines.go")
    assert (PROGRAMS / "goroutines.go").read_text().split("\n")[job.line - 1].startswith("func job")
    summary = launch(program, "-r", "goroutines:*")
    assert summary.row("main.deepen").calls == 104 * 41
    assert "runtime.gogo" in {entry.name for entry in summary.skipped}


def test_what_cannot_be_read_in_go_before_1_18_is_refused():
    summary = launch(build_with_old_go("1.16"), "-r", "main.job", "-e", "time main.deepen as arg0")
    assert summary.calls() == {"main.job": 104}
    assert ["Go 1.18" in entry.reason for entry in summary.skipped] == [True]
    library = build_with_old_go("1.16", "-buildmode=c-shared")
    assert "only from 1.18 on" in spent("list", library, "main.job").stdout


def check_goroutines(trace, program):
    summary = trace(program, *regions("main.job", "main.survive", "main.fail", "main.deepen"))
    assert_ended(summary.row("main.job"), 104)
    assert_ended(summary.row("main.deepen"), 104 * 41)
    assert_ended(summary.row("main.fail"), 104, unwound=48)
    assert_ended(summary.row("main.survive"), 104)
    paths = summary.paths()
    assert paths["main.job"].calls == paths["main.job/main.deepen"].calls == 104
    assert paths["main.job/main.survive/main.fail"].calls == 104
    assert_bounded(summary, "main.job")
    assert_bounded(summary, "main.deepen")
    assert_consistent(summary)
    return summary


def test_go_with_its_whole_runtime_traced():
    summary = launch(build("goroutines.go"), "-r", "goroutines:*")
    assert summary.row("main.job").calls == 104
    assert summary.row("main.deepen").calls == 104 * 41
    assert summary.calls()["runtime.newstack"] > 8


def test_node():
    script = """
        let sum = 0;
        for (let i = 0; i < 30011; i++) {
            sum += require("os").getPriority() + i;
            if (i % 10000 == 0) gc();
        }
        console.log(sum);"""
    names = regions("uv_os_getpriority", "node::os::GetPriority", "*::CollectGarbage")
    summary = launch([tool("node"), "--expose-gc", "-e", script], *names)
    assert_ended(summary.row("uv_os_getpriority"), 30011)


def test_jvm():
    library = build("native.c", "-shared", "-fPIC", name="libnative.so")
    command = [tool("java"), "-XX:-UsePerfData", PROGRAMS / "Native.java", library]
    summary = launch(command, "-r", "libnative.so:Java_Native_mix")
    assert_ended(summary.row("Java_Native_mix"), 50021)
