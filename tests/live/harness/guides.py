"""Runs the commands of a page of the manual as they are written there."""

import os
import re

from .machine import ROOT, SPENT
from .processes import Process


def guide_commands(page):
    """The lines that start with "$ ", with their continuations, in order."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(r"^\$ ((?:.*\\\n)*.*)$", text, re.MULTILINE)


def start_command(command, **variables):
    """Returns the Process. The tests have the privileges that `sudo` would give."""
    path = f"{SPENT.parent}:{os.environ['PATH']}"
    environment = {"PATH": path, **{name: str(value) for name, value in variables.items()}}
    return Process(["bash", "-c", command.removeprefix("sudo ")], env=environment)
