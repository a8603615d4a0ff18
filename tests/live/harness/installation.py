"""Installs what was built, and compiles programs against that."""

import shlex
from pathlib import Path

from .machine import BUILD, ROOT, tool
from .processes import run


def make(*arguments):
    """Apart from the make that may run the tests, and from the machine's loader cache."""
    command = ["make", "-s", "-C", ROOT, f"BUILD={BUILD}", "LDCONFIG=true", *arguments]
    return run(command, env={"MAKEFLAGS": ""})


def link(prefix, source, static=False):
    """Returns the command that runs `source`, built with sanitizers against the library there."""
    query = [tool("pkg-config"), "--cflags", "--libs", "spent", *["--static"] * static]
    flags = shlex.split(run(query, env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}).stdout)
    if static:
        flags[flags.index("-lspent")] = "-l:libspent.a"
    else:
        flags.append(f"-Wl,-rpath,{prefix}/lib")
    program = Path(Path(source).stem).resolve()
    compiler = tool("g++" if Path(source).suffix == ".cpp" else "gcc")
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-D_GNU_SOURCE"]
    sanitized = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    run([compiler, *strict, *sanitized, "-o", program, source, *flags])
    # See RUN_TEST in tools/test.mk.
    return ["env", "G_SLICE=always-malloc", "setarch", "-R", program]
