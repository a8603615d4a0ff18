"""Headless Chromium, for pages in files. It can resolve no host name."""

import contextlib
import os
import tempfile

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .machine import tool

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,1000",
]


@contextlib.contextmanager
def chromium():
    """Gives a Selenium driver whose get_log("browser") has the page's errors."""
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        for flag in *FLAGS, *as_root, f"--user-data-dir={profile}":
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(tool("chromedriver")), options=options) as driver:
            yield driver
