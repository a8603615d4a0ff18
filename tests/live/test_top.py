"""`spent top` in tmux."""

import contextlib
import os
import re
import shlex
import signal
import tempfile
from pathlib import Path

import pytest
from harness import SPENT, Process, Summary, Target, build, changed_code, regions, require_bpf
from harness import run, spent, tool, wait_until

CHOSEN = [*regions("*_record", "encode"), "--max-overhead", "off", "--interval", "100ms"]


class Terminal:
    """A tmux server of its own, in the foreground so that it ends with the test."""

    def __init__(self, directory):
        self.command = [tool("tmux"), "-u", "-f", "/dev/null", "-S", f"{directory}/socket"]
        Process([*self.command, "-D"])
        wait_until(Path(directory, "socket").exists)

    def tmux(self, *arguments):
        with contextlib.closing(run([*self.command, *arguments])) as client:
            return client.stdout

    def start(self, *arguments):
        top = shlex.join(map(str, [SPENT, "top", *arguments]))
        script = (
            f"trap : INT; a=$(stty -g); {top}; s=$?; [ $a = $(stty -g) ] && echo status $s; cat"
        )
        self.tmux("new-session", "-d", "-x", 110, "-y", 30, "-c", Path.cwd(), "sh", "-c", script)
        self.expect("Rates over")

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.MULTILINE), pattern)
        except AssertionError:
            print(self.screen())
            raise

    def expect_rows(self, *rows):
        """Each is a number of calls and a name, with its indent. No other row may follow."""
        lines = (rf"[ >] +{calls} .*\S  {name}(  \(.*)?\n" for calls, name in rows)
        self.expect(rf"(REGION|TREE)\n{''.join(lines)}\n")


@pytest.fixture
def terminal():
    require_bpf()
    with tempfile.TemporaryDirectory() as directory:
        terminal = Terminal(directory)
        yield terminal
        terminal.tmux("kill-server")


def test_totals_sorting_threads_tree_pause_and_reset(terminal):
    target = Target(build("rounds.c"))
    terminal.start("-p", target.pid, *CHOSEN, "--json", "top.json")
    target.step()
    terminal.press("a", "s", "s")
    terminal.expect_rows((20, "encode"), (13, "read_record"), (7, "write_record"))
    terminal.press("S", "S", "S")
    terminal.expect("by name")
    terminal.press("t")
    terminal.expect(rf"rounds \(tid {target.pid}, .*\n +7 .* encode.*\n +7 .* write_record")
    terminal.expect(r"read\\x1b\[2J\\n\\xff \(tid .*\n +13 .* encode")
    terminal.press("c")
    terminal.expect(r" 13 .*s  read_record\n +13 .*s    encode$")

    terminal.press("c", "p")
    frozen = terminal.expect(r"(?s)^PAUSED.*").group()
    target.step()
    terminal.press("a", "a")
    assert terminal.expect(r"(?s)^PAUSED.*Totals.*").group() == frozen
    terminal.press("p")
    terminal.expect_rows((40, "encode"), (26, "read_record"), (14, "write_record"))

    terminal.press("r")
    terminal.expect("No calls were seen")
    target.step()
    terminal.press("q")
    terminal.expect("status 0")
    assert Summary.load("top.json").calls() == {"encode": 20, "read_record": 13, "write_record": 7}
    assert not changed_code(target.pid)


def test_rates_are_those_of_the_interval(terminal):
    target = Process([build("rounds.c"), 10**6])
    terminal.start("-p", target.pid, *CHOSEN, "--interval", "1s")

    def consistent():
        """Not in every interval: a call that the machine holds up may span two."""
        row = terminal.expect(r"^[ >] +([\d.]+) +([\d.]+)% +[\d.]+% +([\d.]+) ms .* write_record")
        rate, percent, mean_ms = map(float, row.groups())
        return rate * mean_ms / 10 == pytest.approx(percent, rel=0.05)

    wait_until(consistent, "calls a second times their mean to give the share of a thread")
    target.kill()
    terminal.expect("status 0")


def test_enter_drills_into_a_row_and_escape_comes_back(terminal):
    target = Target(build("rounds.c"))
    options = ["--max-overhead", "off", "--interval", "100ms", "--sort", "calls"]
    terminal.start("-p", target.pid, "-r", "*_record", *options)
    target.step()
    terminal.press("a")
    terminal.expect_rows((13, "read_record"), (7, "write_record"))
    terminal.press("Down", "Enter")
    terminal.expect(r"> rounds:write_record\nTotals")
    target.step()
    terminal.expect(r"^[ >] +7 .*  encode\b")
    assert "read_record" not in terminal.screen()
    terminal.press("Escape")
    terminal.expect(r"\)\nTotals")
    target.step()
    terminal.expect_rows((13, "read_record"), (7, "write_record"))
    terminal.press("C-c")
    terminal.expect("status 0")
    assert not changed_code(target.pid)


def test_a_drill_that_fails_goes_back_and_says_why(terminal):
    target, twin = Target(build("rounds.c")), Target(build("rounds.c", name="twin"))
    terminal.start("-p", f"{target.pid},{twin.pid}", *CHOSEN, "--sort", "name")
    twin.step()
    terminal.press("a")
    terminal.expect_rows((20, "encode"), (13, "read_record"), (7, "write_record"))
    twin.kill()
    terminal.press("Enter")
    terminal.expect(r"\)\nTotals.*\nno .*twin")
    target.step()
    terminal.expect_rows((20, "encode"), (13, "read_record"), (7, "write_record"))


def test_a_launched_command_is_drilled_into_and_gives_its_status(terminal):
    terminal.start(*CHOSEN, "--sort", "name", "--", build("rounds.c"), 10**6)
    pid = int(terminal.expect(r"pid (\d+)").group(1))
    terminal.press("a")
    terminal.expect(r"(?s)Totals.*write_record")
    terminal.press("End", "Enter")
    terminal.expect(r"(?s)> rounds:write_record\nTotals.*encode")
    os.kill(pid, signal.SIGTERM)
    terminal.expect("status 143")


def test_any_size_of_terminal(terminal):
    target = Process([build("rounds.c"), 10**6])
    terminal.start("-p", target.pid, *CHOSEN, "--sort", "max")
    terminal.tmux("resize-window", "-x", 3, "-y", 2)
    terminal.press("a", "End", "PPage")
    terminal.tmux("resize-window", "-x", 55, "-y", 12)
    terminal.expect(r"CALLS +MAX  REGION\n(.*\n)*.* write_record")


def test_a_closed_terminal_leaves_no_probe(terminal):
    target = Target(build("rounds.c"))
    terminal.start("-p", target.pid, *CHOSEN)
    assert changed_code(target.pid)
    terminal.tmux("kill-session")
    wait_until(lambda: not changed_code(target.pid), "the probes to go")


def test_without_a_terminal_it_says_what_to_use():
    assert "stat --interval" in spent("top", "--", "true", status=2).stderr
