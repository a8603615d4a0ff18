"""Recursion, tail calls, jump tables, cold parts, and instructions that are unsafe to probe."""

import pytest
from harness import attach, build, launch, regions, report, run, spent
from harness.checks import assert_bounded, assert_consistent, assert_ended, assert_tree

NAP_NS = 2_000_000
EXITS = "direct chained indirect through_plt conditional jump_table computed_goto split".split()
# A jump to an unknown place ends at the caller, whose site is armed after the first call from it.
LEAVE_BY_POINTER = {"indirect", "through_plt", "jump_table"}
CALL_SITES = 2


@pytest.mark.parametrize(
    "scenario, calls",
    [("direct", {"descend": 100_000}), ("mutual", {"ping": 50_000, "pong": 50_000})],
)
def test_recursion_100000_deep(scenario, calls):
    summary = launch([build("deep.c"), scenario], *regions(*calls, module="deep"))
    for name, count in calls.items():
        assert_ended(summary.row(name), count)
        assert_bounded(summary, name)
    assert_consistent(summary)


def check_exits(summary, name):
    row = summary.row(name)
    assert (row.calls, row.open, row.unwound) == (43, 0, 0)
    assert row.unmeasured <= (CALL_SITES if name in LEAVE_BY_POINTER else 0)
    assert row.min_ns >= NAP_NS
    assert row.inclusive_ns <= summary.target.measured["most_ns"]
    assert_consistent(summary)


@pytest.mark.parametrize(
    "compiler, flags", [("gcc", "-O2"), ("gcc", "-fcf-protection -fno-plt"), ("clang", "-Os")]
)
@pytest.mark.parametrize("name", EXITS)
def test_each_way_out(name, compiler, flags):
    program = build("exits.c", *flags.split(), compiler=compiler)
    check_exits(launch([program, name], "-r", f"exits:{name}"), name)


@pytest.mark.parametrize("name", EXITS)
def test_a_tail_callee_is_a_child(name):
    summary = attach([build("exits.c"), name], "-r", f"exits:{name}", "-r", "libc.so*:usleep")
    check_exits(summary, name)
    # The caller sleeps once after each call, too.
    assert summary.row("usleep").calls == 86
    assert summary.paths()[f"{name}/usleep"].calls >= 43 - summary.row(name).unmeasured
    assert summary.paths()["usleep"].calls >= 43


def test_a_call_that_ended_unseen_is_no_parent():
    spent("record", "-o", "run.rec", *regions("brief", "blind:leaf"), "--", build("blind.c"))
    summary = report("run.rec")
    assert summary.row("brief").unmeasured == 1
    assert_tree(summary, {"brief": 1, "leaf": 14})
    within = report("run.rec", "--within", "brief")
    assert within.calls() == {"brief": 1}
    assert any("left out" in note for note in within.notes)


def test_under_keeps_the_callees_of_a_call_that_ends_unseen():
    summary = launch(build("blind.c"), "--under", "blind:lasting")
    assert summary.row("lasting").unmeasured == 1
    assert (summary.row("deeper").calls, summary.row("leaf").calls) == (1, 7)


def test_a_chain_of_tail_calls():
    summary = launch(
        [build("exits.c"), "chained"], "-r", "chained", "-r", "exits:direct", "-r", "exits:nap"
    )
    assert_tree(summary, {"chained": 43, "chained/direct": 43, "chained/direct/nap": 43})
    for row in summary.regions:
        check_exits(summary, row.name)


def test_a_cold_part_is_no_row():
    program = build("exits.c")
    assert "split.cold" in run(["nm", program]).stdout
    assert launch([program, "split"], "-r", "exits:split*").calls() == {"split": 43}


@pytest.mark.kernels
def test_exit_at_the_caller_on_each_kernel():
    row = attach([build("exits.c"), "indirect"], "-r", "exits:indirect").row("indirect")
    assert row.calls == 43 > row.unmeasured
    assert row.min_ns >= NAP_NS


@pytest.mark.kernels
@pytest.mark.parametrize("how", ["wide", "named", "exact"])
def test_awkward_instructions(how):
    program = build("awkward.c")
    names = [word for word in run(["nm", program]).stdout.split() if word.startswith("odd_")]
    selectors = regions(*names) if how == "named" else ["-r", "odd_*"]
    summary = launch(program, *selectors, *(["--exact-sites"] if how == "exact" else []))
    skipped = {each.name for each in summary.skipped}
    # Only code that reads two ways may be given up on.
    assert skipped <= {"odd_data_inside", "odd_skipped_prefix"}
    assert summary.calls() == {name: 97 for name in names if name not in skipped}
    assert [row.name for row in summary.regions if row.open or row.unwound] == []


def test_every_branch_condition():
    summary = launch(build("conditions.c"), "-r", "taken_*", "-r", "passed_*", "-r", "work_once")
    works = {name: int(n) for name, n in map(str.split, summary.target.stdout.splitlines())}
    assert len(works) == 32
    assert_tree(summary, dict.fromkeys(works, 32) | {f"{f}/work_once": n for f, n in works.items()})
    for name in works:
        assert_ended(summary.row(name), 32)


def test_no_exit_goes_into_a_callers_loop():
    summary = launch([build("phases.c", "-fno-align-loops"), "loops", 499], "-r", "phases:rare")
    assert_ended(summary.row("rare"), 499)
    assert summary.events.recorded < 4 * 499
