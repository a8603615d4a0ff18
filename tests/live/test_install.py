"""make install, uninstall and deb; the manual pages; completion."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Summary, Target, build, require, run, spent, tool
from harness.installation import make

COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def commands():
    return re.findall(r"^  (?!spent|sudo)(\w+) +\w", spent("--help").stdout, re.MULTILINE)


def check_main_job(program):
    """With the source and the build hidden, as if the clone had been deleted."""
    target = shutil.copy(build("library_target.c"), ".")
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    command = [program, "stat", "--preset", "markers", "-r", "inner", "--json", "run.json"]
    run(["unshare", "--mount", "sh", "-c", hide, "-", BUILD, ROOT, *command, "--", target])
    summary = Summary.load(Path("run.json"))
    assert (summary.row("marked").calls, summary.row("inner").calls) == (7, 21)


@pytest.mark.bpf
def test_the_installed_program_needs_no_clone(prefix):
    check_main_job(prefix / "bin/spent")


def test_uninstall_removes_what_install_staged(tmp_path):
    stage = tmp_path / "a stage"
    place = [f"DESTDIR={stage}", "PREFIX=/opt/spent"]
    make("install", *place)
    assert "prefix=/opt/spent\n" in (stage / "opt/spent/lib/pkgconfig/spent.pc").read_text()
    other = stage / "opt/spent/bin/other"
    other.touch()
    make("uninstall", *place)
    assert [path for path in stage.rglob("*") if not path.is_dir()] == [other]


@pytest.mark.bpf
def test_the_packages_pass_lintian_and_work():
    tool("dh")
    make("deb")
    packages = {path.name.split("_")[0]: path for path in (BUILD / "deb").glob("*.deb")}
    assert set(packages) == {"spent", "libspent0", "libspent-dev"}
    run([tool("lintian"), "--fail-on", "error,warning", *packages.values()])
    depends = run(["dpkg-deb", "--field", packages["spent"], "Depends"]).stdout
    assert "libbpf1" in depends and "libglib2.0" in depends
    run(["dpkg-deb", "--extract", packages["spent"], "root"])
    check_main_job("root/usr/bin/spent")


def test_each_command_has_a_page_with_its_options_and_examples(prefix):
    def page(name):
        path = prefix / "share/man/man1" / f"{name}.1"
        shown = run([tool("man"), "--warnings", "-l", path], env={"MANWIDTH": "200"})
        assert not shown.stderr
        return shown.stdout

    overview = page("spent")
    assert "stat" in commands()
    for command in commands():
        options, examples = spent(command, "--help").stdout.split("Examples:")
        text = page(f"spent-{command}")
        assert f"spent-{command}(1)" in overview and f"spent {command}" in examples
        for part in re.findall(r"--[a-z-]+", options) + examples.splitlines():
            assert part.strip() in text


def complete(prefix, line):
    """What Tab offers at the | of `line`, whose words are between spaces."""
    require(COMPLETION.exists(), "needs bash-completion")
    line = f"{prefix}/bin/spent {line}"
    words = line.split()
    index = next(i for i, word in enumerate(words) if "|" in word)
    script = f"""
        . {COMPLETION}; . {prefix}/share/bash-completion/completions/spent
        COMP_LINE={shlex.quote(line.replace("|", ""))} COMP_POINT={line.index("|")}
        COMP_WORDS=({shlex.join(word.replace("|", "") for word in words)}) COMP_CWORD={index}
        _spent "${{COMP_WORDS[0]}}"; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return sorted(run(["bash", "-c", script]).stdout.split())


def test_completion(prefix):
    program = build("library_target.c")
    target = Target(program)
    for line, offers in {
        "re|": ["record", "report"],
        "stat --max|": ["--max-overhead"],
        "stat --preset p|": ["postgres", "python"],
        "export -f p|": ["pprof", "prometheus"],
        "stat -d |": [],
        f"stat -p {target.pid} -r oute|": ["outer"],
        f"record -r out| -- {program}": ["outer"],
        f"top --under oute| -p{target.pid}": ["outer"],
        f"list {program} inn|": ["inner"],
    }.items():
        assert complete(prefix, line) == offers, line


def test_completion_leaves_a_name_as_text(prefix):
    run(
        ["objcopy", "--redefine-sym", "inner=in`touch${IFS}made`", build("library_target.c"), "odd"]
    )
    (offer,) = complete(prefix, "list ./odd in|")
    assert run(["bash", "-c", f"echo {offer}"]).stdout == "in`touch${IFS}made`\n"
    assert not Path("made").exists()
