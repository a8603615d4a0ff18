"""A rare function does not pay for the exits of a hot tail callee."""

import pytest
from harness import attach, build


def test_a_rare_long_function_stays_exact_within_the_budget():
    summary = attach([build("dispatch.c"), 50_000_000], "-r", "rare", budget=None)
    row = summary.row("rare")
    assert (row.calls, row.coverage, row.unmeasured) == (13, 1, 0)
    assert row.inclusive_ns == pytest.approx(summary.target.measured["rare"], rel=0.05)
    assert summary.overhead < 0.05


def test_a_rare_brief_function_is_right_or_marked():
    summary = attach([build("dispatch.c"), 1000], "-r", "rare", budget=None)
    row = summary.row("rare")
    assert row.calls == 13 or row.coverage < 1
    assert row.inclusive_ns <= summary.target.measured["around"]
