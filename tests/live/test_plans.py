"""Generated programs: each plan against the program's own account, the plain plan and callgrind.

SPENT_TEST_SEEDS=100 tries that many programs.
"""

import collections
import os
from pathlib import Path

import pytest
from harness import build, launch
from harness.callgrind import callgrind_calls
from harness.checks import assert_consistent
from harness.generator import generate

SEEDS = range(int(os.environ.get("SPENT_TEST_SEEDS", 6)))
MAIN = "f40"
BUILDS = [
    ("gcc", "-O2"),
    ("clang", "-O2"),
    ("gcc", "-O3 -fcf-protection -fstack-protector-strong"),
    ("clang", "-Os -fno-omit-frame-pointer"),
    ("gcc", "-Os -no-pie -fno-pie"),
    ("gcc", "-O0"),
]


def generated(seed, wild):
    compiler, flags = BUILDS[seed % len(BUILDS)]
    source = Path("generated.c").resolve()
    source.write_text(generate(seed, wild))
    return build(source, "-w", *flags.split(), compiler=compiler)


def true_edges(summary):
    lines = (line.split() for line in summary.target.stdout.splitlines() if line.startswith("edge"))
    return collections.Counter({(caller, callee): int(n) for _, caller, callee, n in lines})


def seen_edges(summary):
    names = {node.id: node.name for node in summary.tree}
    edges = collections.Counter()
    for node in summary.tree:
        edges[names.get(node.parent, MAIN), node.name] += node.calls
    return edges


def true_calls(summary):
    calls = collections.Counter()
    for (_, callee), count in true_edges(summary).items():
        calls[callee] += count
    return dict(calls)


def check_times(summary):
    for row in summary.regions:
        assert row.open == 0, row.name
        if not row.unmeasured:
            assert (row.exclusive_ns or 0) >= summary.target.measured[row.name], row.name
    assert_consistent(summary)


@pytest.mark.parametrize("wild", [False, True], ids=["tame", "wild"])
@pytest.mark.parametrize("seed", SEEDS)
def test_all_functions(seed, wild):
    program = generated(seed, wild)
    reference = {name: calls for (_, name), calls in callgrind_calls([program], program).items()}
    for sites in ["--exact-sites"], []:
        summary = launch(program, "-r", "generated:f[0-9]*", *sites)
        assert summary.calls() == true_calls(summary)
        assert summary.calls().items() <= reference.items()
        check_times(summary)
        unmeasured = {row.name for row in summary.regions if row.unmeasured}
        assert wild or not (sites and unmeasured)
        assert wild or not any(row.unwound for row in summary.regions)
        # Only the callees of an unmeasured call may be found under another parent.
        missing = true_edges(summary) - seen_edges(summary)
        assert {edge: n for edge, n in missing.items() if edge[0] not in unmeasured} == {}


@pytest.mark.parametrize("seed", SEEDS)
def test_some_functions(seed):
    """Tail calls now lead through functions that are not traced."""
    summary = launch(generated(seed, wild=True), "-r", "generated:f*[05]")
    truth = true_calls(summary)
    assert summary.calls() == {name: n for name, n in truth.items() if name[-1] in "05"}
    check_times(summary)
