"""Calls that end without returning, are interrupted, or return twice."""

import pytest
from harness import Target, Tracer, attach, build, launch, regions
from harness.checks import assert_bounded, assert_consistent, assert_ended, assert_tree

THROWS = regions(*"outer raise_if parse_if tidy guarded rethrows absorbs".split(), module="throws")
JUMPS = regions("outer", "inner", "in_handler", module="jumps")


@pytest.mark.parametrize(
    "compiler, flags",
    [("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-static"), ("clang", "-fcf-protection")],
)
@pytest.mark.parametrize(
    "scenario, unwound, inside",
    [
        ("plain", 20, {"raise_if": 41}),
        ("library", 20, {"parse_if": 41}),
        ("destructor", 20, {"guarded": 41, "guarded/raise_if": 41, "guarded/tidy": 41}),
        ("rethrow", 20, {"rethrows": 41, "rethrows/raise_if": 41, "rethrows/tidy": 20}),
        ("absorbed", 0, {"absorbs": 41, "absorbs/raise_if": 41, "absorbs/tidy": 20}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_exceptions(scenario, unwound, inside, compiler, flags):
    summary = launch([build("throws.cpp", flags, compiler=compiler), scenario], *THROWS)
    assert_tree(summary, {"outer": 41} | {f"outer/{path}": n for path, n in inside.items()})
    assert_ended(summary.row("outer"), 41, unwound=unwound)
    assert_ended(summary.row("parse_if" if scenario == "library" else "raise_if"), 41, unwound=20)
    assert_bounded(summary, "outer")
    assert_consistent(summary)


@pytest.mark.kernels
def test_exception_caught_by_an_untraced_caller():
    summary = attach([build("throws.cpp"), "plain"], "-r", "raise_if")
    assert_ended(summary.row("raise_if"), 41, unwound=20)
    assert_bounded(summary, "raise_if")


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust_panics(level):
    program = build("panics.rs", f"-Copt-level={level}")
    summary = launch(program, *regions("panics::outer", "panics::raise_if", "panics::tidy"))
    outer = "panics::outer"
    assert_tree(summary, {outer: 41, f"{outer}/panics::raise_if": 41, f"{outer}/panics::tidy": 41})
    assert_ended(summary.row(outer), 41, unwound=20)
    assert_bounded(summary, outer)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-D_FORTIFY_SOURCE=2", "-static"])
def test_longjmp(flags):
    summary = launch([build("jumps.c", flags), "longjmp"], *JUMPS)
    assert_tree(summary, {"outer": 31, "outer/inner": 31})
    assert_ended(summary.row("outer"), 31, unwound=31)
    assert_ended(summary.row("inner"), 31, unwound=31)
    assert_bounded(summary, "outer")


@pytest.mark.parametrize("trace", [attach, launch])
@pytest.mark.parametrize(
    "stack", ["same", "below", pytest.param("above", marks=pytest.mark.kernels)]
)
@pytest.mark.parametrize("ending, unwound", [("return", 0), ("jump", 31)])
def test_signal_handlers(ending, unwound, stack, trace):
    summary = trace([build("jumps.c"), f"{ending}-{stack}"], *JUMPS)
    assert_tree(summary, {"outer": 31, "outer/inner": 31, "outer/inner/in_handler": 31})
    assert_ended(summary.row("outer"), 31, unwound=unwound)
    assert_ended(summary.row("in_handler"), 31)
    assert_bounded(summary, "outer")
    assert_consistent(summary)


@pytest.mark.parametrize("sites", [[], ["--exact-sites"]], ids=["planned", "exact"])
def test_signals_at_any_instruction(sites):
    summary = launch(build("interrupted.c"), "-r", "round_of", "-r", "interrupted:mix", *sites)
    rounds = 20011 + summary.target.measured["interrupts"]
    assert summary.calls() == {"round_of": rounds, "mix": 2 * rounds}
    for row in summary.regions:
        assert row.unwound == row.open == 0
        # Once exits move to the callers, the handler's is a new one.
        assert row.unmeasured <= (0 if sites else row.calls // 1000)
    assert_consistent(summary)


@pytest.mark.parametrize("flags", ["-fno-exceptions", "-fexceptions"])
@pytest.mark.parametrize("scenario", ["pthread_exit", "pthread_cancel"])
def test_threads_that_end_inside_calls(scenario, flags):
    summary = launch([build("jumps.c", flags), scenario], *JUMPS)
    assert_tree(summary, {"outer": 31, "outer/inner": 31})
    for row in summary.regions:
        assert_ended(row, 31, unwound=31)
    assert_bounded(summary, "outer")


@pytest.mark.parametrize("scenario, events", [("return-same", 6), ("pthread_exit", 2)])
def test_only_entries_and_exits_count_as_events(scenario, events):
    summary = launch([build("jumps.c"), scenario], *JUMPS, "--exact-sites", "--cpu-time")
    assert summary.events.recorded == 31 * events
    assert f"{31 * events} events, 0 lost" in summary.process.stderr


@pytest.mark.parametrize("trace", [attach, launch])
def test_calls_that_never_return(trace):
    summary = trace([build("jumps.c"), "exit"], *JUMPS, status=3)
    assert_ended(summary.row("outer"), 1, open=1)
    assert_ended(summary.row("inner"), 1, open=1)
    assert summary.row("inner").inclusive_ns >= summary.target.measured["least_ns"]
    assert summary.row("inner").max_ns is None


@pytest.mark.parametrize("scenario", ["fork", "vfork"])
def test_a_childs_return_invents_no_call(scenario):
    summary = launch([build("jumps.c"), scenario], *JUMPS, "-r", f"libc.so*:{scenario}")
    assert {row.calls for row in summary.regions} == {31}
    assert summary.row(scenario).open == 0
    assert_ended(summary.row("outer"), 31)
    assert_bounded(summary, "outer")


def test_setjmp_returning_again_invents_no_call():
    summary = launch([build("jumps.c"), "longjmp"], *JUMPS, "-r", "libc.so*:__sigsetjmp")
    # The C library makes one call of its own before main.
    assert summary.row("__sigsetjmp").calls in (31, 32)
    assert_ended(summary.row("outer"), 31, unwound=31)
    assert summary.paths()["outer"].calls == 31
    assert_bounded(summary, "outer")


@pytest.mark.parametrize("trace", [attach, launch])
@pytest.mark.parametrize(
    "scenario, name", [("null-check", "load"), ("blocked", "load"), ("breakpoint", "breakpoint")]
)
def test_faults_and_traps_reach_the_program(scenario, name, trace):
    row = trace([build("traps.c"), scenario], "-r", f"traps:{name}").row(name)
    assert (row.calls, row.open, row.unwound) == (23, 0, 0)


def test_stack_overflow():
    row = attach([build("traps.c"), "overflow"], "-r", "bottomless").row("bottomless")
    assert row.calls == row.unwound > 3 * 100


def test_calls_in_progress_when_tracing_begins_and_ends():
    target = Target(build("midway.c"))
    tracer = Tracer("-p", target.pid, *regions("session", "waiter", "task", module="midway"))
    target.step()
    target.step()
    summary = tracer.stop()
    inside = {"session/waiter": 2, "session/waiter/task": 1, "session/task": 1}
    assert_tree(summary, {"task": 2, "session": 2, **inside})
    assert_ended(summary.row("session"), 2, open=1)
    assert_consistent(summary)
    target.release().wait()
