"""Functions that have no good place for a probe."""

import pytest
from harness import build, launch
from harness.checks import assert_ended


@pytest.mark.parametrize("selectors", [[], ["-r", "count_down", "-r", "two_ways"]])
def test_a_leaf_that_begins_with_a_loop_has_no_probe_in_it(selectors):
    summary = launch(build("spinner.c"), *selectors)
    timed, mixed = summary.row("count_down"), summary.row("two_ways")
    assert (timed.calls, timed.unmeasured) == (7, 0)
    assert timed.inclusive_ns == pytest.approx(summary.process.measured["count_down"], rel=0.1)
    assert (mixed.calls, mixed.unmeasured) == (16, 5)
    assert summary.events.recorded < 200


def test_a_site_that_the_kernel_refuses_does_not_stop_the_others():
    summary = launch(build("spinner.c"))
    assert [(entry.name, "refuses" in entry.reason) for entry in summary.skipped] == [
        ("privileged", True)
    ]
    assert summary.row("count_down").calls == 7
    assert summary.row("main").calls == 1


def test_exits_go_back_when_new_callers_keep_coming():
    row = launch(build("many_callers.c"), "-r", "many_callers:comm*").row("common")
    assert row.calls == 7003
    assert row.unmeasured < 1000


def test_a_short_way_through_a_function_takes_one_probe():
    summary = launch(build("fast_path.c"), "-r", "fast_path:fast_*", "-r", "fast_path:slow")
    for name, slow_calls in ("fast_apart", 202), ("fast_joined", 101):
        assert_ended(summary.row(name), 303)
        (node,) = [node for node in summary.tree if node.name == name]
        assert [child.calls for child in summary.tree if child.parent == node.id] == [slow_calls]
    assert summary.row("fast_apart").min_ns == 0 < summary.row("fast_joined").min_ns
