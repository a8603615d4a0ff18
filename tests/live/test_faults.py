"""Whatever happens to the tracer, the target runs on with its own code, and losses are counted."""

import contextlib
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import SPENT, Process, Redis, Summary, Target, Tracer, attach, build, changed_code
from harness import private_copy, regions, report, run, tool, wait_until
from harness.checks import assert_ended

pytestmark = pytest.mark.bpf
EXACT = ["--max-overhead", "off"]
BOTH = ["-r", "phases:hot", "-r", "phases:rare"]


def phases(*words):
    return Target([build("phases.c"), *words])


def busy_target():
    target = phases("busy", 1)
    target.step(wait=False)
    return target


def assert_unharmed(target):
    assert changed_code(target.pid) == []
    target.release().wait()


def interrupt(tracer, number):
    """Ends a tracer that may not be tracing yet, and so may have no results to write."""
    tracer.signal(number)
    status = tracer.wait(None).status
    if "spent: tracing" in tracer.stderr:
        assert status == 0, str(tracer)
    else:
        assert status == -number or (status == 2 and "interrupted" in tracer.stderr), str(tracer)


@contextlib.contextmanager
def stalled(tracer):
    tracer.signal(signal.SIGSTOP)
    wait_until(lambda: tracer.state("State") == "T")
    yield
    tracer.signal(signal.SIGCONT)


@pytest.mark.kernels
def test_a_stalled_tracer_counts_its_losses_and_recovers():
    target = phases("hot", 20011, "rare", 97)
    # Each processor has a ring, so a move to another would make a second gap.
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
    tracer = Tracer("-p", target.pid, *BOTH, *EXACT, "--exact-sites", "--buffer-size", "64K")
    with stalled(tracer):
        began = time.monotonic_ns()
        target.step()
        hot_ns = time.monotonic_ns() - began
    tracer.wait_until_idle()
    target.step()
    summary = tracer.stop()

    hot = summary.row("hot")
    assert 0 < hot.calls < 20011
    assert summary.events.lost == 2 * (20011 - hot.calls) + hot.unmeasured
    assert hot.open == 0 and hot.inclusive_ns < hot_ns
    assert_ended(summary.row("rare"), 97)
    assert summary.paths()["rare"].calls == 97
    assert "lost" in tracer.stdout + tracer.stderr
    assert_unharmed(target)


def test_a_tiny_ring_loses_nothing_unnoticed():
    target = phases("hot", 1000, "hot", 99_003)
    tracer = Tracer("-p", target.pid, *BOTH, *EXACT, "--exact-sites", "--buffer-size", "4K")
    with stalled(tracer):
        target.step()
    target.step()
    summary = tracer.stop()
    hot = summary.row("hot")
    assert summary.events.lost > 0
    assert summary.events.recorded + summary.events.lost == 2 * 100_003
    assert hot.calls + hot.ended <= summary.events.recorded
    assert hot.unmeasured <= summary.events.lost
    assert hot.open == 0


@pytest.mark.kernels
def test_a_killed_tracer_leaves_no_breakpoint():
    target = busy_target()
    tracer = Tracer("-p", target.pid, *BOTH, *EXACT)
    assert changed_code(target.pid)
    tracer.signal(signal.SIGKILL)
    tracer.wait(-signal.SIGKILL)
    wait_until(lambda: not changed_code(target.pid), "the breakpoints to go")
    assert_unharmed(target)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interrupted_while_attaching(number):
    with Redis(binary=private_copy(tool("redis-server"))) as server:
        for moment in "start", "first breakpoint":
            tracer = Tracer("-p", server.pid, "-r", "redis-server:*", *EXACT, wait=False)
            if moment == "first breakpoint":
                wait_until(lambda: changed_code(server.pid))
            interrupt(tracer, number)
            assert changed_code(server.pid) == []
            assert server.cli("ping") == "PONG"


@pytest.mark.parametrize("delay_ms", [0, 2, 5, 10, 20, 35, 50, 80, 150, 300])
def test_the_target_dies_at_any_moment(delay_ms):
    target = busy_target()
    tracer = Tracer("-p", target.pid, "-r", "phases:*", wait=False)
    time.sleep(delay_ms / 1000)
    target.kill()
    if tracer.wait(None).status == 0:
        assert tracer.finish().events.lost == 0
    else:
        assert tracer.status == 2 and "spent: tracing" not in tracer.stderr, str(tracer)
        assert str(target.pid) in tracer.stderr


def test_a_full_disk_ends_the_recording_and_keeps_it():
    script = "mount -t tmpfs -o size=256k none small && $0 $@; s=$?; cp small/* .; exit $s"
    Path("small").mkdir()
    target = busy_target()
    arguments = ["-p", target.pid, *BOTH, *EXACT, "-o", "small/cut.spent"]
    tracer = Tracer(*arguments, command="record", prefix=["unshare", "-m", "sh", "-c", script])
    assert "No space left" in tracer.wait(2).stderr
    assert_unharmed(target)
    (kept,) = Path().glob("cut.spent*")
    summary = report(kept)
    assert summary.row("hot").calls > 0
    assert re.search(
        "cut short|truncated|incomplete", summary.process.stderr + summary.process.stdout
    )


@pytest.mark.kernels
def test_two_tracers_on_one_process():
    target = phases("rare", 97, "rare", 31)
    first, second = (Tracer("-p", target.pid, *BOTH, *EXACT) for _ in range(2))
    target.step()
    assert_ended(first.stop().row("rare"), 97)
    target.step()
    assert_ended(second.stop().row("rare"), 128)
    assert_unharmed(target)


@pytest.mark.parametrize("limit", [5, 8, 12, 16, 20, 24, 32, 48, 64])
def test_a_low_descriptor_limit_works_or_is_named(limit):
    target = phases("rare", 97)
    prefix = ["prlimit", f"--nofile={limit}"]
    tracer = Tracer("-p", target.pid, *BOTH, *EXACT, prefix=prefix, wait=False)
    wait_until(lambda: tracer.status is not None or "spent: tracing" in tracer.stderr)
    target.step()
    if "spent: tracing" in tracer.stderr:
        assert_ended(tracer.stop().row("rare"), 97)
    else:
        assert re.search("open files|descriptor", tracer.wait(2).stderr)
        assert limit < 64
    assert_unharmed(target)


def test_2000_threads_at_once():
    summary = attach([build("phases.c"), "threads", 2000], "-r", "phases:meet")
    assert_ended(summary.row("meet"), 2000)
    assert [thread.row("meet").calls for thread in summary.threads if thread.regions] == [1] * 2000


def test_constant_thread_churn():
    summary = attach([build("phases.c"), "churn", 10007], "-r", "phases:hot")
    assert summary.calls() == {"hot": 10007}
    assert summary.row("hot").open == summary.events.lost == 0
    assert summary.row("hot").unmeasured <= 10
    assert len(summary.tree) == 1


def test_memory_stays_flat():
    target = phases("hot", 300_000, "hot", 1_500_000)
    tracer = Tracer("-p", target.pid, *BOTH, *EXACT)
    sizes_kb = []
    for _ in range(2):
        target.step()
        tracer.wait_until_idle()
        sizes_kb.append(int(tracer.state("RssAnon")))
    assert tracer.stop().row("hot").calls == 1_800_000
    assert sizes_kb[1] - sizes_kb[0] < 1024


def test_200_cycles_on_a_loaded_server(redis):
    # Each reply must be the next number, so no request can fail unnoticed.
    counter = Process(
        [tool("redis-cli"), "-s", redis.socket, "-r", 10**8, "-i", 0.0002, "incr", "n"]
    )
    counter.wait_for("1\n")
    names = regions("processCommand", "incr*", "addReply*", module="redis-server")
    seen = 0
    for cycle in range(200):
        summary = Tracer("-p", redis.pid, *names, *(EXACT if cycle % 2 else [])).stop()
        seen += summary.calls().get("incrCommand", 0)
    assert counter.status is None and counter.stderr == ""
    counter.kill()
    replies = counter.stdout.splitlines()[:-1]
    assert replies == [str(n) for n in range(1, len(replies) + 1)]
    assert 0 < seen <= int(redis.cli("get", "n"))
    assert changed_code(redis.pid) == []


def has_links():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 6)


@pytest.mark.kernels
@pytest.mark.parametrize("owner", ["same", "other"])
def test_the_least_capabilities(owner, public_path):
    needed = ["bpf", "perfmon"] if has_links() else ["sys_admin"]
    capabilities = ",".join(f"+{name}" for name in needed + ["sys_ptrace"] * (owner == "other"))
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    capable = [*nobody, f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]
    spent, program = (shutil.copy(each, public_path) for each in (SPENT, build("phases.c")))
    target = Target([*(capable if owner == "same" else []), program, "rare", 97], cwd=public_path)
    arguments = ["stat", "-p", target.pid, "-r", "phases:rare", *EXACT, "--json", "-"]
    assert "CAP_" in run([*nobody, spent, *arguments], status=2, cwd=public_path).stderr
    tracer = Process([*capable, spent, *arguments], cwd=public_path)
    tracer.wait_for("spent: tracing")
    target.release().wait()
    assert_ended(Summary(tracer.wait().stdout).row("rare"), 97)


@pytest.mark.kernels
def test_a_slow_detach_is_announced():
    with Redis(binary=private_copy(tool("redis-server"))) as server:
        tracer = Tracer("-p", server.pid, "-r", "redis-server:z*", *EXACT, wait=False)
        tracer.wait_for("spent: tracing" if has_links() else "detach")
        assert ("detach" in tracer.stderr.partition("spent: tracing")[0]) != has_links()
        interrupt(tracer, signal.SIGINT)
        assert changed_code(server.pid) == []
