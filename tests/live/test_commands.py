"""What stat, record, list and check promise: streams, statuses, signals, files and errors."""

import json
import os
import pty
import resource
import signal
import time
from pathlib import Path

import pytest
from harness import (
    SPENT,
    Process,
    Target,
    Tracer,
    build,
    changed_code,
    launch,
    report,
    run,
    spent,
    wait_until,
)


@pytest.fixture
def program():
    return build("lifecycle.c")


@pytest.fixture
def target(program):
    """Each step() makes 101 calls of work()."""
    return Target([program, *["gate", "work"] * 3, "gate"])


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_run_with_its_results(target, number):
    tracer = Tracer("-p", target.pid, "-r", "work")
    target.step()
    assert tracer.stop(number).row("work").calls == 101
    assert "work" in tracer.stdout and "work" not in tracer.stderr
    assert changed_code(target.pid) == []


def test_nohup_is_respected(target):
    tracer = Tracer("-p", target.pid, "-r", "work", prefix=["nohup"])
    tracer.signal(signal.SIGHUP)
    target.step()
    target.step()
    assert tracer.stop().row("work").calls == 202


def test_the_duration_ends_the_run(target):
    summary = Tracer("-p", target.pid, "-r", "work", "-d", "200ms").finish()
    assert summary.duration_ns >= 200e6
    assert target.status is None and changed_code(target.pid) == []


def test_ctrl_z_detaches_first(target):
    tracer = Tracer("-p", target.pid, "-r", "work")
    target.step()
    tracer.signal(signal.SIGTSTP)
    wait_until(lambda: state_of(tracer.pid) == "T")
    assert changed_code(target.pid) == []
    assert "work" in tracer.stdout
    tracer.signal(signal.SIGCONT)
    assert tracer.finish().row("work").calls == 101


@pytest.mark.parametrize("delay", [0, 0.01, 0.03, 0.1])
def test_ctrl_c_during_attach_leaves_nothing(redis, delay):
    tracer = Tracer("-p", redis.pid, "-r", "redis-server:*", "--max-overhead", "off", wait=False)
    time.sleep(delay)
    tracer.signal(signal.SIGINT)
    assert tracer.wait(None).status in (0, 2, -signal.SIGINT)
    assert changed_code(redis.pid) == []
    assert redis.cli("ping") == "PONG"


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -USR1 $$", 128 + signal.SIGUSR1)])
def test_a_command_keeps_its_streams_and_status(program, script, status):
    command = ["sh", "-c", f"cat; {program} work >/dev/null; {script}"]
    traced = spent("stat", "-r", "work", "--", *command, input="its own\n", status=status)
    assert traced.stdout == "its own\n"
    assert "spent: tracing" in traced.stderr and "101" in traced.stderr


def test_a_command_inherits_nothing_of_ours():
    def prepare():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 4096))
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.nice(1)

    for command in (
        ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"],
        ["ls", "/proc/self/fd"],
        ["nice"],
        ["env"],
    ):
        launch(command, "-r", "libc:exit", preexec_fn=prepare)


@pytest.mark.bpf
def test_after_the_duration_a_command_is_waited_for(program):
    target = Target(
        [SPENT, "stat", "-r", "work", "-d", "1ms", "--", "sh", "-c", f"{program} gate; exit 5"]
    )
    target.wait_for("no longer traced")
    target.release().wait(5)


@pytest.mark.bpf
@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_command_outlives_the_tracer(program, number, status):
    plugin = build("lifecycle_plugin.c", "-shared", "-fPIC")
    words = ["work", "gate", "load", plugin, "spawn", "work"]
    tracer = Target([SPENT, "stat", "-r", "work", "--", program, *words])
    tracer.signal(number)
    tracer.wait(status).release()
    expected = run([program, *words]).stdout
    wait_until(lambda: tracer.stdout == expected)


class Terminal:
    """Runs spent in the foreground of a terminal of its own."""

    def __init__(self, *arguments):
        self.master, slave = pty.openpty()
        os.set_blocking(self.master, False)
        self.screen = b""
        streams = {"stdin": slave, "stdout": slave, "stderr": slave, "process_group": None}
        command = ["setsid", "--ctty", SPENT, *arguments]
        self.process = Process(command, env={"TERM": "xterm"}, **streams)
        self.slave = slave

    def wait_for(self, text):
        def shown():
            try:
                self.screen += os.read(self.master, 65536)
            except BlockingIOError:
                pass
            return text in self.screen

        wait_until(shown, text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)


@pytest.mark.bpf
def test_a_terminal_shows_a_status_line(target):
    with Terminal("stat", "-p", target.pid, "-r", "work") as terminal:
        terminal.wait_for(b"events/s")
        target.step()
        os.write(terminal.master, b"\x03")
        terminal.wait_for(b"101")
        terminal.process.wait(0)


@pytest.mark.bpf
def test_ctrl_c_reaches_a_command_which_decides_the_status():
    script = "trap 'exit 3' INT; echo ready; while :; do sleep 0.05; done"
    with Terminal("stat", "-r", "libc:exit", "--", "sh", "-c", script) as terminal:
        terminal.wait_for(b"ready")
        os.write(terminal.master, b"\x03")
        terminal.process.wait(3)


@pytest.mark.bpf
def test_json_can_take_standard_output(target):
    tracer = Process([SPENT, "stat", "-p", target.pid, "-r", "work", "--json", "-"])
    tracer.wait_for("spent: tracing")
    target.release()
    assert json.loads(tracer.wait().stdout)["regions"][0]["calls"] == 303


@pytest.mark.parametrize("output", [("stat", "--json"), ("record", "-o")])
def test_output_is_checked_before_the_command_runs(output):
    failed = spent(*output, "missing/out", "--", "touch", "ran", status=2)
    assert "missing/out" in failed.stderr and not Path("ran").exists()


@pytest.mark.parametrize("output", [("stat", "--json"), ("record", "-o")])
@pytest.mark.bpf
def test_a_full_disk_does_not_lose_the_table(program, output):
    limit = ["prlimit", "--fsize=200", "--"]
    command = [*limit, SPENT, *output, "out", "-r", "work", "--", program, "work"]
    # Through a pipe, which the limit does not cut.
    shown = run(["bash", "-c", 'set -o pipefail; "$@" 2>&1 | cat', "-", *command], status=2).stdout
    assert "File too large" in shown
    # A recording's failure ends the run, perhaps before the first call.
    assert ("101" if "stat" in output else " events, 0 lost") in shown


def test_a_failed_run_keeps_the_old_recording(program, target):
    spent("record", "-o", "kept.rec", "-r", "work", "--", program, "work")
    spent("record", "-o", "kept.rec", "-r", "nothing", "-p", target.pid, status=2)
    assert report("kept.rec").row("work").calls == 101
    assert [path.name for path in Path().glob("*.rec*")] == ["kept.rec"]


def test_recordings_get_new_names(program):
    for _ in range(2):
        assert "spent report" in spent("record", "-r", "work", "--", program, "work").stderr
    assert [report(path).row("work").calls for path in list(Path().iterdir())] == [101, 101]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "no target"),
        (["-p", "1", "--", "true"], "more than one target"),
        (["./program"], "a command goes after --"),
        (["--"], "no command follows"),
        (["-p", "nginx"], "pidof NAME"),
        (["-p", ""], "no process id"),
        (["-p", "0"], "not a process id"),
        (["-p", "4999999"], "no such process"),
        (["--cgroup", "no/such/group"], "no control group"),
        (["-d", "0", "--", "true"], "longer than zero"),
        (["--max-overhead", "0%", "--", "true"], "or off"),
        (["--buffer-size", "1", "--", "true"], "4K to 1G"),
        (["--", "./no-such-command"], "cannot run './no-such-command'"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    assert message in spent("stat", *arguments, status=2).stderr


@pytest.mark.parametrize("form", ["{},{}", "{} {}\n", "{0}, {1},{0}"])
def test_process_ids_as_tools_print_them(program, form):
    targets = [Target([program, "gate", "work"]) for _ in range(2)]
    tracer = Tracer("-p", form.format(*(target.pid for target in targets)), "-r", "work")
    for target in targets:
        target.release().wait()
    summary = tracer.finish()
    assert {thread.pid: thread.calls() for thread in summary.threads} == {
        target.pid: {"work": 101} for target in targets
    }


def test_list_shows_sites_of_a_file_and_of_a_process(program, target):
    (line,) = (each for each in spent("list", program).stdout.splitlines() if " work " in each)
    assert "lifecycle.c:" in line and "+0x" in line
    assert spent("list", "--names", "-p", target.pid, "wor?").stdout == "work\n"
    assert "did you mean" in spent("list", program, "wrok", status=2).stderr


@pytest.mark.bpf
def test_check_tells_what_is_missing():
    assert "Tracing works" in spent("check").stdout
    bare = run(["setpriv", "--bounding-set=-all", SPENT, "check"], status=1)
    assert "CAP_BPF" in bare.stdout
