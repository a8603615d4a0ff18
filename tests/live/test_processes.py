"""Targets in containers and odd states, sets of processes, children and late libraries."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from harness import (
    SPENT,
    Process,
    Summary,
    Target,
    Tracer,
    attach,
    build,
    changed_code,
    launch,
    run,
    tool,
    wait_until,
)

pytestmark = pytest.mark.bpf

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture
def program():
    return build("lifecycle.c")


@pytest.fixture
def plugin():
    return build("lifecycle_plugin.c", "-shared", "-fPIC")


def innermost(process):
    """The pid of the last process in a chain of wrappers."""
    pid = process.pid
    while children := Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        pid = int(children[0])
    return pid


def calls_of(target, *arguments, **options):
    """Traces work() in a target that waits at its gate, to its end."""
    pid = innermost(target)
    tracer = Tracer("-p", pid, "-r", "work", *arguments, **options)
    target.release().wait()
    summary = tracer.finish()
    assert {thread.pid for thread in summary.threads} == {pid}
    return summary.row("work").calls


@pytest.mark.parametrize(
    "namespaces",
    [
        ["--pid", "--fork", "--mount-proc"],
        ["--user", "--map-root-user"],
        ["--time", "--monotonic=100000", "--fork"],
    ],
    ids=lambda namespaces: namespaces[0],
)
def test_other_namespaces(program, namespaces):
    assert calls_of(Target(["unshare", *namespaces, program, "gate", "work"])) == 101


def capabilities(*names):
    """A prefix that leaves root only these."""
    return ["setpriv", "--bounding-set=-all," + ",".join(f"+{name}" for name in names)]


FEW = capabilities("bpf", "perfmon", "sys_ptrace")


@pytest.fixture(params=[[], FEW], ids=["root", "few-capabilities"])
def prefix(request):
    if request.param and run([*FEW, SPENT, "check"], status=None).status:
        pytest.skip("this kernel's uprobes take CAP_SYS_ADMIN")
    return request.param


def test_a_file_that_only_its_container_has(program, prefix):
    """Here the same path is another program."""
    Path("bin").mkdir()
    shutil.copy(tool("true"), "bin/app")
    script = f"mount -t tmpfs none bin && cp {program} bin/app && exec bin/app gate work"
    assert calls_of(Target(["unshare", "--mount", "sh", "-c", script]), prefix=prefix) == 101


def test_overlayfs(program, prefix):
    script = f"""
        mkdir top && mount -t tmpfs none top && cd top && mkdir lower upper scratch root &&
        mount -t tmpfs none lower && cp {program} lower/app &&
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=scratch root &&
        exec root/app gate work"""
    assert calls_of(Target(["unshare", "--mount", "sh", "-c", script]), prefix=prefix) == 101


@pytest.mark.parametrize("name", ["two words", "new\nline", "app (deleted)"])
@pytest.mark.parametrize("fate", ["kept", "deleted", "replaced"])
def test_odd_paths_and_changed_files(program, prefix, name, fate):
    path = Path(shutil.copy(program, Path(name).resolve()))
    target = Target([path, "gate", "work"])
    if fate != "kept":
        path.unlink()
    if fate == "replaced":
        shutil.copy(tool("true"), path)
    assert calls_of(target, prefix=prefix) == 101


@pytest.mark.parametrize("words", [["memfd"], ["seccomp"], ["chroot", "."]], ids=str)
def test_odd_states(program, prefix, words):
    assert calls_of(Target([program, *words, "gate", "work"]), prefix=prefix) == 101


def test_a_main_thread_that_has_exited(program):
    target = Target([program, "orphan", "gate", "work"])
    refused = run([*FEW, SPENT, "stat", "-p", target.pid, "-r", "work", "-d", "1ms"], status=None)
    assert refused.status == 0 or "CAP_SYS_ADMIN" in refused.stderr
    assert calls_of(target) == 101


def test_a_main_thread_that_exits_while_traced(program):
    summary = attach([program, "gate", "work", "orphan", "work"], "-r", "work")
    assert summary.row("work").calls == 202


def test_a_program_started_through_the_loader(program):
    command = ["/lib64/ld-linux-x86-64.so.2", program, "gate", "work"]
    assert calls_of(Target(command)) == 101
    assert launch(command).row("work").calls == 101


def test_another_users_process_needs_sys_ptrace(program, prefix):
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        target = Target([*NOBODY, shutil.copy(program, directory), "gate", "work"])
        without = [*capabilities("bpf", "perfmon"), SPENT, "stat", "-p", target.pid, "-r", "work"]
        assert "CAP_SYS_" in run(without, status=2).stderr
        assert calls_of(target, prefix=prefix) == 101


@pytest.mark.kernels
def test_the_tracer_inside_a_container(program):
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--time", "--monotonic=100000"]
    traced = [SPENT, "stat", "-r", "work", "--json", "out", "--", program, "work", "spawn"]
    run([*container, *traced])
    summary = Summary.load("out")
    assert summary.row("work").calls == 202
    assert len(summary.threads) == 2 and all(1 < thread.pid < 50 for thread in summary.threads)
    assert summary.duration_ns < 1000e9


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [path for _, path, kind, options, *_ in mounts if kind == "cgroup2" and "rw" in options]
    if not roots:
        pytest.skip("needs a writable cgroup2 mount")
    top = Path(tempfile.mkdtemp(prefix="spent-test-", dir=roots[0]))
    (top / "inner").mkdir()
    yield top
    for group in (top / "inner", top):
        for pid in (group / "cgroup.procs").read_text().split():
            os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda group=group: not (group / "cgroup.procs").read_text())
        group.rmdir()


def test_a_control_group(program, cgroup):
    first, below, late, outsider = (Target([program, "gate", "work", "gate"]) for _ in range(4))
    (cgroup / "cgroup.procs").write_text(str(first.pid))
    (cgroup / "inner/cgroup.procs").write_text(str(below.pid))
    tracer = Tracer("--cgroup", cgroup, "-r", "work")
    (cgroup / "cgroup.procs").write_text(str(late.pid))
    wait_until(lambda: changed_code(late.pid))
    tracer.wait_until_idle()
    for target in (first, below, late, outsider):
        target.step()
    calls = {thread.pid: thread.row("work").calls for thread in tracer.stop().threads}
    assert calls == {first.pid: 101, below.pid: 101, late.pid: 101}


def test_following_nginx_across_a_reload(nginx):
    old = set(nginx.process.children())
    tracer = Tracer(
        "-p", nginx.pid, "--follow", "-r", "ngx_http_process_request", "--max-overhead", "off"
    )
    for _ in range(11):
        nginx.get()
    nginx.process.signal(signal.SIGHUP)
    wait_until(lambda: len(now := set(nginx.process.children())) == 2 and not now & old)
    new = set(nginx.process.children())
    tracer.wait_until_idle()
    for _ in range(13):
        nginx.get()
    summary = tracer.stop()
    for workers, calls in ((old, 11), (new, 13)):
        threads = [thread for thread in summary.threads if thread.pid in workers]
        assert sum(thread.row("ngx_http_process_request").calls for thread in threads) == calls
    assert not any(changed_code(pid) for pid in (nginx.pid, *new))


def test_a_master_alone_points_to_follow(nginx):
    tracer = Tracer("-p", nginx.pid, "-r", "ngx_http_process_request")
    nginx.get()
    assert tracer.stop().regions == []
    assert "--follow" in tracer.stdout + tracer.stderr


def test_a_child_that_is_not_followed_is_cleaned(program):
    target = Target([program, "gate", "work", "fork", "gate", "work", "gate"])
    tracer = Tracer("-p", target.pid, "-r", "work")
    target.step()
    wait_until(lambda: not changed_code(innermost(target)))
    target.step()
    assert tracer.stop().row("work").calls == 101


def test_an_attached_target_is_followed_through_exec(program):
    target = Target([program, "gate", "work", "exec", "gate", "work", "gate"])
    tracer = Tracer("-p", target.pid, "-r", "work")
    target.step()
    tracer.wait_until_idle()
    assert target.state("TracerPid") == "0"
    target.step()
    assert tracer.stop().row("work").calls == 202


def test_a_late_library_of_an_attached_target_is_exact_or_marked(program, plugin):
    summary = attach([program, "gate", "load", plugin, "work"], "-r", "*work")
    assert summary.calls().get("plugin_work") == 20 or summary.blind


def test_a_brief_child_of_an_attached_target_is_exact_or_marked(program):
    summary = attach([program, "gate", "spawn", "work"], "--follow", "-r", "work")
    assert summary.row("work").calls == 202 or summary.blind


@pytest.mark.kernels
@pytest.mark.parametrize(
    "words, calls",
    [
        (["work", "fork", "work", "fork", "work"], 303),
        (["spawn", "work", "spawn"], 303),
        (["work", "exec", "work", "memfd", "work"], 303),
    ],
    ids=str,
)
def test_a_launched_family_is_exact(program, words, calls):
    assert launch([program, *words], "-r", "work").calls() == {"work": calls}


@pytest.mark.kernels
def test_a_launched_command_that_outlives_its_main_thread(program):
    summary = launch([program, "work", "orphan", "work", "fork", "work"], "-r", "work")
    assert summary.row("work").calls == 303 or summary.blind


def test_libraries_are_traced_from_their_constructors(program, plugin):
    words = ["load", plugin, "load", plugin, "fork", "load", plugin]
    assert launch([program, *words], "-r", "plugin_work").row("plugin_work").calls == 3 * 20


def test_parallel_make(program):
    Path("Makefile").write_text(
        f"JOBS := $(shell seq 23)\nall: $(JOBS)\n$(JOBS):\n\t@{program} work >/dev/null\n"
    )
    summary = launch([tool("make"), "-srj4"], "-r", "lifecycle:work", env={"MAKEFLAGS": ""})
    assert summary.row("work").calls == 23 * 101
    assert len(summary.threads) == 23


def test_a_compiler_driver():
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    summary = launch([tool("gcc"), "empty.c"], "-r", "libc:__libc_start_main")
    assert {"gcc", "cc1", "as", "collect2", "ld"} <= {thread.name for thread in summary.threads}
    run(["./a.out"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_leak_sanitizer_still_works(compiler):
    checked = build("lifecycle.c", "-fsanitize=address", compiler=compiler)
    summary = launch(["setarch", "-R", checked, "work"], "-r", "work")
    assert summary.row("work").calls == 101
    assert "LeakSanitizer" not in summary.process.stderr


def test_a_debugger_still_works(program):
    command = [tool("gdb"), "-nx", "-batch", "-ex", "run", "--args", program, "work"]
    assert "exited normally" in launch(command, "-r", "work", compare=False).process.stdout


def test_job_control_of_a_launched_command(program):
    script = f"echo $$ >pid; kill -STOP $$; exec {program} work"
    tracer = Process([SPENT, "stat", "-r", "work", "--json", "out", "--", "sh", "-c", script])
    pid = int(wait_until(lambda: Path("pid").exists() and Path("pid").read_text()))

    def continued():
        try:
            os.kill(pid, signal.SIGCONT)
        except ProcessLookupError:
            return True
        return False

    wait_until(continued)
    tracer.wait()
    assert Summary.load("out").row("work").calls == 101
