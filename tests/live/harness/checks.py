"""Assertions that many tests make about a summary."""


def assert_ended(row, calls, unwound=0, open=0):
    """The row has exactly these calls, and each is timed."""
    assert (row.calls, row.unwound, row.open, row.unmeasured) == (calls, unwound, open, 0), row.name
    assert not row.counted_only and row.coverage == 1, row.name


def assert_bounded(summary, name):
    """The region's time is within the bounds that the program measured, as in bounds.h."""
    bounds = summary.target.measured
    assert bounds["least_ns"] <= summary.row(name).inclusive_ns <= bounds["most_ns"], name


def assert_tree(summary, calls_by_path):
    assert {path: node.calls for path, node in summary.paths().items()} == calls_by_path


def assert_consistent(summary):
    """Nothing was lost or sampled, and the numbers add up."""
    assert summary.events.lost == 0
    timed = [row for row in summary.regions if not row.counted_only]
    for row in timed:
        assert row.coverage == 1, row
        assert row.open + row.unwound + row.unmeasured <= row.calls, row
        assert 0 <= row.net_exclusive_ns <= row.exclusive_ns <= row.inclusive_ns, row
        assert 0 <= row.net_inclusive_ns <= row.inclusive_ns, row
    for row in summary.regions:
        assert row.counted_only == (row.inclusive_ns is None), row
    roots = sum(node.inclusive_ns or 0 for node in summary.tree if node.parent is None)
    assert sum(row.exclusive_ns for row in timed) == roots
    by_thread = sum(row.calls for thread in summary.threads for row in thread.regions)
    assert by_thread == sum(summary.calls().values())
