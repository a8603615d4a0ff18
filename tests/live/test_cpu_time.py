"""--cpu-time, against the scheduler's own accounts of the same calls."""

import pytest
from harness import attach, build, launch, report, spent

NAMES = ["compute", "nap", "call_kernel", "compete"]
REGIONS = [word for name in NAMES for word in ("-r", f"cpu_states:{name}")]
MS = 1_000_000


@pytest.mark.parametrize("trace", [pytest.param(launch, marks=pytest.mark.kernels), attach])
def test_states_agree_with_the_scheduler(trace):
    summary = trace(build("cpu_states.c"), "--cpu-time", *REGIONS)
    measured = summary.target.measured
    for name in NAMES:
        row = summary.row(name)
        inside, around = (
            {clock: measured[f"{name}.{where}.{clock}"] for clock in ("wall", "cpu", "runnable")}
            for where in ("inside", "around")
        )
        # The scheduler's CPU time leaves out what a hypervisor took, so it is no upper bound.
        most_cpu = around["wall"] - inside["runnable"] - (200 * MS if name == "nap" else 0)
        slack = 0.05 * row.inclusive_ns + 5 * MS
        assert row.cpu_ns + row.runnable_ns + row.blocked_ns == row.inclusive_ns
        assert inside["cpu"] - slack <= row.cpu_ns <= most_cpu + slack
        assert inside["runnable"] - slack <= row.runnable_ns <= around["runnable"] + slack
    assert summary.row("nap").blocked_ns >= 180 * MS
    assert summary.row("compute").blocked_ns < 20 * MS
    assert summary.row("compete").runnable_ns > 100 * MS
    assert summary.row("compute").user_ns > 4 * summary.row("compute").system_ns
    assert summary.row("call_kernel").system_ns > 4 * summary.row("call_kernel").user_ns
    assert summary.regions[-1].name == "nap"


def test_without_the_option_they_are_unknown():
    row = launch(build("lifecycle.c"), "-r", "main").row("main")
    assert (row.cpu_ns, row.runnable_ns, row.blocked_ns, row.user_ns) == (None,) * 4


def test_a_recording_keeps_them():
    spent("record", "--cpu-time", "-o", "run.rec", *REGIONS, "--", build("cpu_states.c"))
    summary = report("run.rec")
    assert summary.row("nap").blocked_ns >= 180 * MS
    assert summary.row("compute").user_ns > 100 * MS


def test_switches_that_outgrow_the_budget_are_given_up():
    command = [build("cpu_states.c"), "flicker"]
    summary = attach(command, "--cpu-time", "-r", "flicker", budget="0.02%")
    row = summary.row("flicker")
    assert (row.calls, row.coverage, row.cpu_ns, row.blocked_ns) == (1, 1, None, None)
    assert "too frequent" in summary.process.stdout
