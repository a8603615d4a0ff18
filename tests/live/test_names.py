"""One name finds all its calls, in files with and without symbols."""

import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, Process, Target, attach, build, launch, regions, run, spent
from harness import SPENT, Summary, require_bpf, tool, wait_until


def names(*flags, **options):
    return build("names.c", PROGRAMS / "names_twin.c", *flags, **options)


def symbols(program):
    lines = run([tool("nm"), "--defined-only", program]).stdout.splitlines()
    return {line.split()[2]: int(line.split()[0], 16) for line in lines}


def strip_apart(program, debug_file, *options):
    """Returns a stripped copy of `program`, whose symbols go to `debug_file`."""
    run([tool("objcopy"), "--only-keep-debug", program, debug_file])
    run([tool("objcopy"), "--strip-all", *options, program, "stripped"])
    return Path("stripped").resolve()


@pytest.mark.parametrize("trace", [launch, attach])
def test_clones_parts_and_aliases_count_once(trace):
    program = names("-O3")
    assert {"guarded.part.0", "guarded.part.0.cold", "scaled.constprop.1"} <= set(symbols(program))
    summary = trace(program, *regions("guarded", "scaled", "twin", "nickname", "sizeless"))
    assert summary.row("guarded").calls == 19 + 19
    assert sorted(row.calls for row in summary.rows("scaled")) == [11, 34]
    twins = {Path(row.file).name: row.calls for row in summary.rows("twin")}
    assert twins == {"names.c": 7, "names_twin.c": 11}
    nickname = summary.row("nickname")
    assert (nickname.name, nickname.aliases, nickname.calls) == ("nickname", ["original"], 26)
    assert summary.row("sizeless").calls == 23
    assert len(summary.regions) == 7


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=str)
@pytest.mark.parametrize("trace", [launch, attach])
def test_an_ifunc_is_its_chosen_variant(trace, flags):
    summary = trace(names(*flags), *regions("pick", "strlen"))
    assert summary.row("pick").calls == 23
    (strlen,) = [row for row in summary.rows("strlen") if not row.module.startswith("ld-")]
    assert 1009 <= strlen.calls < 1100


def test_versions_are_one_row():
    Path("map").write_text("V1 { global: convert; local: *; }; V2 { global: convert; } V1;")
    flags = ["-DLIBRARY", "-shared", "-fPIC", "-fno-semantic-interposition", "-s"]
    library = build("versions.c", *flags, f"-Wl,--version-script={Path('map').resolve()}")
    summary = launch(build("versions.c", library, name="user"), "-r", "convert")
    assert summary.row("convert").calls == 7 + 11


def test_folded_code_is_one_row_with_all_names():
    Path("same.c").write_text(
        "volatile int sink; __attribute__((noipa)) void one(void) { sink++; }\n"
        "__attribute__((noipa)) void two(void) { sink++; } int main() { one(); two(); two(); }"
    )
    flags = ["-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"]
    tool("ld.lld")
    (row,) = launch(build(Path("same.c").resolve(), *flags), "-r", "one").regions
    assert (row.name, row.aliases, row.calls) == ("one", ["two"], 3)


def test_inlined_copies_are_owned_up_to():
    summary = launch(names(), *regions("sometimes", "original"))
    assert summary.row("sometimes").calls == 29
    assert summary.row("sometimes").inlined and not summary.row("original").inlined
    assert "inlined" in summary.process.stderr
    target = Target(names())
    assert "was inlined" in spent("stat", "-p", target.pid, "-r", "vanished", status=2).stderr


def test_a_function_without_a_name_is_traced_by_address():
    address = symbols(names())["original"]
    stripped = strip_apart(names(), "unused.debug")
    assert attach(stripped, "-r", f"stripped:{address:#x}").calls() == {
        f"stripped+{address:#x}": 26
    }
    target = Target(stripped)
    refused = spent("stat", "-p", target.pid, "-r", f"stripped+{address + 1:#x}", status=2)
    assert "inside an instruction" in refused.stderr


def test_a_debug_link_is_followed_only_to_its_own_file():
    stripped = strip_apart(names(), "names.debug", "--add-gnu-debuglink=names.debug")
    row = attach(stripped, "-r", "original").row("original")
    assert (row.calls, Path(row.file).name) == (26, "names.c")
    run([tool("objcopy"), "--only-keep-debug", names("-O1"), "names.debug"])
    assert "no function matches" in spent("list", stripped, "original", status=2).stderr


def test_mini_debug_info():
    stripped = strip_apart(names(), "mini")
    run([tool("xz"), "mini"])
    run([tool("objcopy"), "--add-section", ".gnu_debugdata=mini.xz", stripped])
    assert attach(stripped, "-r", "original").row("original").calls == 26


def test_debuginfod_is_asked_only_on_request():
    require_bpf()
    Path("served").mkdir()
    stripped = strip_apart(names(), "served/names.debug")
    # The server listens on every interface, so it gets a network with nothing but loopback.
    script = 'ip link set lo up && exec "$@"'
    server = Process(
        [tool("unshare"), "--net", "sh", "-c", script, tool("ip"), tool("debuginfod")]
        + ["-F", "-v", "-d", "index", "-p", 8002, "served"],
        env={"DEBUGINFOD_URLS": ""},
    )
    server.wait_for("started http server")
    environment = {
        "DEBUGINFOD_URLS": "http://127.0.0.1:8002",
        "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve()),
        "no_proxy": "*",
    }
    command = [tool("nsenter"), "--net", "-t", server.pid, SPENT]

    def lists(*options):
        shutil.rmtree("cache", ignore_errors=True)
        listing = [*command, "list", *options, stripped, "original"]
        return run(listing, env=environment, status=None).status == 0

    wait_until(lambda: lists("--debuginfod"), "the server to index its file")
    assert not lists() and not Path("cache").exists()
    options = ["--debuginfod", "-r", "original", "--json", "summary.json"]
    run([*command, "stat", *options, "--", stripped], env=environment)
    assert Summary.load("summary.json").row("original").calls == 26

    unnamed = f"stripped+{symbols(names())['original']:#x}"
    (live,) = launch(names(), "-r", unnamed.replace("stripped", "names")).calls()
    spent("record", "-o", "run.rec", "-r", unnamed, "--", stripped)
    shutil.rmtree("cache")
    for options, name in ([], unnamed), (["--debuginfod", "-r", "original"], live):
        assert not Path("cache").exists()
        run([*command, "report", *options, "--json", "summary.json", "run.rec"], env=environment)
        assert Summary.load("summary.json").calls() == {name: 26}
    nowhere = {"DEBUGINFOD_URLS": "", "DEBUGINFOD_CACHE_PATH": str(Path("empty").resolve())}
    assert "no server" in run([*command, "report", "--debuginfod", "run.rec"], env=nowhere).stderr


def test_cpp_names():
    selectors = ["geo::Grid::operator[]", "geo::twice", "geo::measure(char *)", "*::area"]
    assert launch(build("shapes.cpp", "-fno-devirtualize"), *regions(*selectors)).calls() == {
        "geo::Grid::operator[](int) const": 7,
        "geo::twice<int>(int)": 11,
        "geo::twice<long>(long)": 11,
        "geo::measure(char*)": 3,
        "geo::Square::area() const": 8,
        "geo::Circle::area() const": 7,
    }


@pytest.mark.parametrize("scheme", [[], ["-Csymbol-mangling-version=v0"]], ids=str)
def test_rust_names(scheme):
    program = build("hashes.rs", "-O", "--crate-name=hashes", *scheme)
    summary = launch(
        program, *regions("hashes::plain", "hashes::generic", "<hashes::Pot as *>::drop")
    )
    assert summary.row("hashes::plain").calls == 7
    assert [row.calls for row in summary.regions] == [7] * 4


@pytest.mark.parametrize(
    "flags",
    [[], ["-ldflags=-s"], ["-buildmode=pie", "-ldflags=-s"]]
    + [["-buildmode=pie", "-ldflags=-s -linkmode=external"]],
    ids=str,
)
def test_go_names_and_arguments(flags):
    rule = 'value arg1 at main.(*Pot).Add as "added"'
    selectors = regions("main.(*Pot).Add", "main.Twice")
    summary = launch(build("receivers.go", *flags), *selectors, "-e", rule)
    add = summary.row("main.(*Pot).Add")
    assert (add.calls, Path(add.file).name, add.line) == (7, "receivers.go", 10)
    assert [row.calls for row in summary.regions] == [7] * 3
    assert int(summary["values"][0].sum) == 42
