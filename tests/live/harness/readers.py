"""Exports, as tools that we did not write read them."""

import re
from pathlib import Path

from .machine import BUILD, tool
from .processes import run
from .tracer import spent

HOSTILE_NAMES = [
    'say "hi" \\',
    "</script><script>document.title='owned'</script><!--",
    "<img src=x onerror=document.title='owned'>",
    "=cmd|' /C calc'!A0",
    "  @SUM(1)",
    "a;b;c",
    "two\nlines 5\r\nfn=(1) forged",
    "two\\nlines 5\\x0d\\nfn=(1) forged",
    "\x1b]0;owned\x07\x1b[2J\u009b\u202e",
    b"bad\xff\xc3",
    "job 7",
    "# (1) %s%n",
    "",
]


def export(kind, *arguments):
    """Returns the path of the result."""
    path = Path(f"export.{kind}").resolve()
    spent("export", "--format", kind, "-o", path, *arguments)
    return path


def pprof(*arguments):
    go = {"GOCACHE": str(BUILD / "go-cache"), "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    return run([tool("go"), "tool", "pprof", "-symbolize=none", *arguments], env=go).stdout


def pprof_totals(path, *options):
    """Each function's flat and cumulative number."""
    text = pprof("-top", "-unit=ns", "-nodefraction=0", "-nodecount=0", *options, path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def callgrind_totals(path, event, inclusive=False):
    options = [f"--show={event}", f"--sort={event}", f"--inclusive={'yes' if inclusive else 'no'}"]
    plain = ["--threshold=100", "--auto=no", "--show-percs=no"]
    result = run([tool("callgrind_annotate"), *options, *plain, path])
    assert not result.stderr
    rows = re.findall(r"^ *([\d,]+) +[^:\n]*:(.*?)(?: \[.*\])?$", result.stdout, re.MULTILINE)
    return {name: int(cost.replace(",", "")) for cost, name in rows if name != "(untraced)"}


def metrics(text):
    """Has promtool check the text, and returns each (metric, labels, value)."""
    run([tool("promtool"), "check", "metrics"], input=text)
    samples = re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
    assert len({sample[:2] for sample in samples}) == len(samples), "a series is there twice"
    return [
        (name, dict(re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels)), float(value))
        for name, labels, value in samples
    ]


def metric(samples, name, **labels):
    (value,) = [v for n, found, v in samples if n == name and labels.items() <= found.items()]
    return value
