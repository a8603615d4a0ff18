"""spent diff: what it ranks first, the causes that it names, and when its gate fails."""

import json

from harness import spent
from harness.recordings import MS, US, Recording

BASE = {"parse": (100, MS), "plan": (100, 2 * MS), "run": (100, 5 * MS), "tiny": (10, 10 * US)}


def run_of(path, module="libx.so.1", lost=0, **changes):
    """Regions are given as (calls, duration of each)."""
    recording, now = Recording(), 0
    for name, (calls, duration) in {**BASE, **changes}.items():
        for _ in range(calls):
            recording.call(recording.region(name, module=module), now, duration)
            now += duration
    return recording.write(path, lost=lost)


def diff(*arguments, status=0):
    return json.loads(spent("diff", "--json", "-", *arguments, status=status).stdout)


def test_changes_are_ranked_and_explained():
    spent("report", run_of("old.rec"), "--json", "old.json")
    changes = dict(parse=(300, MS), plan=(100, 5 * MS), tiny=(0, 0), fresh=(1, 7 * MS))
    new = run_of("new.rec", module="libx.so.2", **changes)
    fields = "name", "cause", "change_ns", "from_calls_ns", "from_speed_ns"
    assert [tuple(row[f] for f in fields) for row in diff("old.json", new)["regions"]] == [
        ("plan", "slower calls", 300 * MS, 0, 300 * MS),
        ("parse", "more calls", 200 * MS, 200 * MS, 0),
        ("fresh", "new", 7 * MS, 7 * MS, 0),
        ("tiny", "vanished", -100 * US, -100 * US, 0),
        ("run", "same", 0, 0, 0),
    ]
    first = spent("diff", "old.json", new).stdout.splitlines()[5]
    assert first.split() == "+300 ms +150.0% 200 ms 500 ms 100 100 plan (slower calls)".split()


def test_the_gate_ignores_what_is_too_small_to_matter():
    old, gate = run_of("old.rec"), ("--fail-above", "10%")
    noise = run_of("noise.rec", tiny=(10, 200 * US), run=(100, 5200 * US), fresh=(1, 20 * MS))
    assert not diff(*gate, old, noise)["failed"]
    assert diff(*gate, "--ignore-below", "1ms", old, noise, status=1)["failed"]

    slower = diff(*gate, old, run_of("slower.rec", parse=(100, 1200 * US)), status=1)
    assert [row["name"] for row in slower["regions"] if row["fails"]] == ["parse"]
    assert not slower["total_fails"]
    assert not diff(*gate, "slower.rec", old)["failed"]
    assert diff(*gate, old, run_of("more.rec", fresh=(1, 200 * MS)), status=1)["total_fails"]


def test_the_gate_does_not_pass_for_lack_of_data():
    old = run_of("old.rec")
    for new in run_of("lossy.rec", lost=5), Recording().write("empty.rec"):
        assert "judge" in spent("diff", "--fail-above", "10%", old, new, status=2).stderr
    assert "two files" in spent("diff", old, status=2).stderr
