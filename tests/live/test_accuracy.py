"""Counts and times against the program's own, however it was compiled."""

import pytest
from harness import attach, build, launch
from harness.checks import assert_bounded, assert_consistent, assert_ended, assert_tree

REGIONS = ["-r", "millisecond:millisecond", "-r", "millisecond:batch", "-r", "millisecond:brief"]


def check(summary):
    assert_tree(summary, {"millisecond": 53, "batch": 53, "batch/brief": 106})
    assert_ended(summary.row("millisecond"), 53)
    assert_ended(summary.row("brief"), 106)
    assert_bounded(summary, "millisecond")
    assert_consistent(summary)


@pytest.mark.parametrize("frame_pointer", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
@pytest.mark.parametrize("protection", ["-fcf-protection=none", "-fcf-protection=full"])
@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_calls_of_a_millisecond(compiler, level, protection, frame_pointer):
    program = build("millisecond.c", level, protection, frame_pointer, compiler=compiler)
    summary = launch(program, *REGIONS)
    check(summary)
    shortest, measured = summary.row("millisecond").min_ns, summary.target.measured
    assert measured["shortest_inside_ns"] <= shortest <= measured["shortest_around_ns"]


@pytest.mark.parametrize(
    "flags",
    [
        "-static",
        "-no-pie -fno-pie",
        "-Os",
        "-fstack-protector-all",
        "-mstackrealign -mincoming-stack-boundary=3",
        "-fno-asynchronous-unwind-tables -g0",
        "-mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none",
        "-fpatchable-function-entry=5",
        "-fsplit-stack",
        "-s -rdynamic",
    ],
)
def test_other_ways_to_build(flags):
    check(launch(build("millisecond.c", *flags.split()), *REGIONS))


@pytest.mark.kernels
@pytest.mark.parametrize("trace", [attach, launch])
@pytest.mark.parametrize("sites", [[], ["--exact-sites"]], ids=["planned", "exact"])
def test_attached_and_launched(trace, sites):
    check(trace(build("millisecond.c", "-fcf-protection"), *REGIONS, *sites))
