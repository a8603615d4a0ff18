"""Fixtures for the live tests. Each test runs in a directory of its own."""

import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import installation, machine, processes, servers  # noqa: E402


def pytest_configure():
    """Under `nohup` or `&` commands would ignore these too. A handler is not inherited."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def sandbox(request, tmp_path, monkeypatch):
    if request.node.get_closest_marker("bpf"):
        machine.require_bpf()
    monkeypatch.chdir(tmp_path)
    yield
    processes.end_all()


@pytest.fixture
def public_path():
    """A directory that other users can read, unlike tmp_path."""
    with tempfile.TemporaryDirectory(prefix="spent-") as directory:
        Path(directory).chmod(0o755)
        yield Path(directory)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` has put everything."""
    directory = tmp_path_factory.mktemp("prefix")
    installation.make("install", f"PREFIX={directory}")
    return directory


@pytest.fixture
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture
def nginx():
    with servers.Nginx() as server:
        yield server
