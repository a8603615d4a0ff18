"""Compiles the programs of tests/programs/, once for each source and command line."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from .machine import BUILD, ROOT, tool
from .processes import run

PROGRAMS = ROOT / "tests" / "programs"
CXX = {"gcc": "g++", "clang": "clang++"}


def _command(source, flags, compiler, output):
    if source.suffix == ".go":
        return [
            tool("go") if compiler == "gcc" else compiler,
            "build",
            "-o",
            output,
            *flags,
            source,
        ]
    if source.suffix == ".rs":
        return [tool("rustc"), "--edition=2021", "-o", output, *flags, source]
    driver = tool(CXX[compiler] if source.suffix == ".cpp" else compiler)
    common = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE=", f"-I{PROGRAMS}", f"-I{ROOT}/include"]
    return [driver, *common, "-o", output, source, *flags]


def _fingerprint(source, flags, settings):
    files = [source, *sorted(PROGRAMS.glob("*.h")), *sorted(ROOT.glob("include/spent/*.h"))]
    files += [flag for flag in flags if isinstance(flag, Path) and flag.is_file()]
    digest = hashlib.sha256(repr((source.name, flags, settings)).encode())
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def build(source, *flags, compiler="gcc", name=None):
    """Returns the path of `source` (C, C++, assembly, Go or Rust) compiled with `flags`.

    `source` is absolute or in tests/programs/. C and C++ start from `-O2 -g -pthread`. The file is
    called `name`, by default the source's stem. Other tests share it: copy it before changing it.
    For Go, `compiler` may be the path of another `go`.
    """
    source = PROGRAMS / source
    output = BUILD / "programs" / _fingerprint(source, flags, (compiler, name))
    output /= name or source.stem
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_name(f"partial{os.getpid()}")
        go = {"GOCACHE": str(BUILD / "go-cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}
        go |= {"CC": "gcc", "CGO_ENABLED": "1"} if compiler != "gcc" else {}
        run(_command(source, flags, compiler, partial), env=go)
        partial.rename(output)
    return output


def private_copy(path):
    """A copy in ./private that no other process maps, so that probing all of it disturbs none."""
    copy = Path("private", Path(path).name).resolve()
    copy.parent.mkdir(exist_ok=True)
    if not copy.exists():
        shutil.copy(path, copy)
    return copy


def library_of(program, prefix):
    """The library that `program` loads whose name begins with `prefix`."""
    (path,) = re.findall(rf"=> (\S*/{re.escape(prefix)}\S*)", run(["ldd", program]).stdout)
    return Path(path)
