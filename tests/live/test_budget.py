"""What the budget samples and how it says so. `make bench` measures how well it is kept."""

from pathlib import Path

import pytest
from harness import Redis, Target, Tracer, attach, build, changed_code, launch, private_copy, tool
from harness.checks import assert_ended

BOTH = ["-r", "phases:hot", "-r", "phases:rare"]


def assert_sampled(row, true_calls):
    assert 0 < row.coverage < 1
    assert 0 < row.calls < true_calls
    assert row.estimated_calls > row.calls
    assert row.estimated_inclusive_ns is not None


@pytest.mark.kernels
def test_a_hot_region_is_sampled_and_a_cheap_one_stays_exact():
    program = [build("phases.c"), "bursts", 53]
    summary = attach(program, "-r", "phases:hot", "-r", "phases:burst", budget=None)
    assert_sampled(summary.row("hot"), 53_000_000)
    assert_ended(summary.row("burst"), 53)
    assert summary.overhead > 0 and summary.events.lost == 0
    shown = summary.process.stdout + summary.process.stderr
    assert "~" in shown and "--max-overhead" in shown


@pytest.mark.parametrize("phase", ["bursts", "fits"])
def test_an_estimate_of_bursts_is_right_or_marked(phase):
    row = attach([build("phases.c"), phase, 53], "-r", "phases:hot", budget=None).row("hot")
    assert row.rough or 1 / 3 < row.estimated_calls / 53_000_000 < 3


def test_a_very_hot_function_is_estimated_from_its_caller():
    program = [build("phases.c"), "requests", 400_009]
    summary = attach(program, "-r", "phases:hot", "-r", "phases:request", budget=None)
    assert_sampled(summary.row("hot"), 37 * 400_009)
    hot, request = summary.row("hot"), summary.row("request")
    assert hot.rough or 37 / 3 < hot.estimated_calls / request.estimated_calls < 37 * 3


def test_a_cold_function_that_turns_hot_is_sampled():
    program = [build("phases.c"), "hot", 11, "rare", 499, "bursts", 53]
    summary = attach(program, "-r", "phases:hot", budget=None)
    assert_sampled(summary.row("hot"), 53_000_011)


def test_cheap_regions_are_not_sampled():
    summary = attach([build("phases.c"), "rare", 499, "hot", 11], *BOTH, budget="25%")
    assert_ended(summary.row("rare"), 499)
    assert_ended(summary.row("hot"), 11)


@pytest.mark.parametrize("cost_ns, kept", [(13e6, True), (1e9, False)], ids=["burst", "storm"])
def test_long_jumps_are_followed_after_a_burst_but_not_a_storm(cost_ns, kept):
    """The budget's bucket holds 10 ms."""
    program = build("phases.c")
    priced = attach([program, "jumps", 1000], "-r", "phases:leap")
    jumps = int(1000 * cost_ns / (priced.overhead * priced.duration_ns))
    summary = attach([program, "jumps", jumps, "leaps", 7], "-r", "phases:leap", budget=None)
    row = summary.row("leap")
    assert (row.calls, row.unwound) == (7, 7 if kept else 0)
    assert any("too frequent" in note for note in summary.notes) != kept


def test_a_launched_command_has_no_budget_unless_given_one():
    command = [build("phases.c"), "bursts", 1]
    row = launch(command, "-r", "phases:hot").row("hot")
    assert (row.calls, row.coverage) == (1_000_000, 1)
    command[-1] = 53
    assert_sampled(launch(command, "-r", "phases:hot", "--max-overhead=5%").row("hot"), 53_000_000)


def test_a_short_window_does_not_drop_long_calls():
    """`rare` sleeps for longer than many windows last; none of its calls may be cut short."""
    summary = attach([build("phases.c"), "rare", 4999], *BOTH, budget="0.05%")
    row = summary.row("rare")
    assert_sampled(row, 4999)
    assert row.min_ns >= 200_000
    assert row.unmeasured == row.open == 0


def test_net_times_leave_out_the_probes():
    summary = launch([build("phases.c"), "bursts", 1], "-r", "phases:hot", "-r", "phases:burst")
    for row in summary.regions:
        assert 0 <= row.net_exclusive_ns < row.exclusive_ns
        assert 0 <= row.net_inclusive_ns < row.inclusive_ns
        # On a busy machine, waiting for a CPU can outweigh the probes.
        assert row.mostly_probe_cost or row.net_exclusive_ns > row.exclusive_ns / 4
    marked = any(row.mostly_probe_cost for row in summary.regions)
    assert ("probe cost" in summary.process.stderr) == marked


def test_the_budget_ends_with_the_code_restored():
    target = Target([build("phases.c"), "busy", 1])
    target.step(wait=False)
    summary = Tracer("-p", target.pid, "-r", "phases:*", "-d", "1s").finish()
    assert summary.row("hot").coverage < 1
    assert changed_code(target.pid) == []
    target.release().wait()


def test_a_function_with_very_many_copies_is_traced_only_in_a_narrow_selection():
    names = [f"copied.isra.{i}" for i in range(1100)] + [f"single{i}" for i in range(101)]
    code = "".join(f".type {name},@function; {name}: ret; .size {name},1\n" for name in names)
    Path("copies.s").write_text(code + '.section .note.GNU-stack,""\n')
    command = [build("phases.c", Path("copies.s").resolve()), "rare", 3]
    wide = attach(command, "-r", "phases:*", budget=None)
    assert [entry.name for entry in wide.skipped if "copies" in entry.reason] == ["copied"]
    assert attach(command, "-r", "copied", "-r", "rare", budget=None).skipped == []


def test_all_of_a_saturated_redis():
    with Redis(binary=private_copy(tool("redis-server"))) as server:
        tracer = Tracer("-p", server.pid, "-r", "redis-server:*")
        server.benchmark("-n", 2_000_000, "-P", 16, "-t", "set").wait()
        summary = tracer.stop()
        assert_sampled(summary.row("processCommand"), 2_000_000)
        assert summary.events.lost == 0
        assert server.command_calls()["set"] >= 2_000_000
        assert changed_code(server.pid) == []
