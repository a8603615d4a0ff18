"""The HTML export, and speedscope on our other exports, in Chromium."""

import re

import pytest
from harness import BUILD, report, require, wait_until
from harness.browser import chromium
from harness.readers import HOSTILE_NAMES, export
from harness.recordings import MS, SECOND, START, US, Recording
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

ROW, FIRST_LANE = 18, 40


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


class Page:
    def __init__(self, browser, *arguments):
        self.browser = browser
        browser.get(export("html", *arguments).as_uri())

    def __getitem__(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def column(self, number):
        cells = self.browser.find_elements(By.CSS_SELECTOR, f"#table td:nth-child({number})")
        return [cell.get_property("textContent") for cell in cells]

    def point(self, canvas, share, y, actions=None):
        """Moves to `share` of a canvas's width, `y` pixels down."""
        size = self[canvas].size
        offsets = round((share - 0.5) * size["width"]), y - size["height"] // 2
        actions = actions or ActionChains(self.browser, duration=0)
        return actions.move_to_element_with_offset(self[canvas], *offsets)

    def tip(self, canvas, share, y):
        self.point(canvas, share, y).perform()
        return self["#tip"].text

    def drag(self, start, end):
        pressed = self.point("#timeline", start, 10).click_and_hold()
        self.point("#timeline", end, 10, pressed).release().perform()
        return self["#range"].text.split()


@pytest.fixture
def open_page(browser):
    browser.get_log("browser")
    yield lambda *arguments: Page(browser, *arguments)
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def requests(path="a.rec", **options):
    recording = Recording(**options)
    for i in range(10):
        at = i * SECOND + 100 * MS
        recording.call("serve", at, 800 * MS).call("query", at + 10 * MS, 500 * MS, 1)
        recording.call("parse", at + 600 * MS, 30 * MS, 1).call("parse", at + 700 * MS, 50 * MS, 1)
    return recording.call("flush", SECOND, 2 * MS, tid=101).write(path)


def test_table_sorts_searches_and_shows_latencies(open_page):
    page = open_page(requests())
    assert page.column(1) == ["query", "serve", "parse", "flush"]
    assert page.column(4) == ["5.00 s", "2.20 s", "800 ms", "2.00 ms"]
    page["#table th:nth-child(2) button"].click()
    assert page.column(2) == ["20", "10", "10", "1"]
    page["#table th:nth-child(2) button"].click()
    assert page.column(2) == ["1", "10", "10", "20"]
    page["#search"].send_keys("PAR")
    assert page.column(1) == ["parse"]
    page["#table tbody tr"].click()
    assert page["#latency-facts"].text == "20 calls ended, from 30.0 ms to 50.0 ms"
    tips = {page.tip("#histogram", share / 40, 100) for share in (3, 4, 5, 36, 37, 38)}
    assert sum("10 calls, 50.0%" in tip for tip in tips) == 2
    page["#search"].send_keys("\b\b\b")
    page["#part option:last-child"].click()
    assert page.column(1) == ["flush"]


def test_flame_graph_zooms(open_page):
    page = open_page(requests())
    assert page.tip("#flame", 0.3, 2 * ROW + 9).startswith("query\n5.00 s inclusive, 62.5% of all")
    page.point("#flame", 0.68, 2 * ROW + 9).click().perform()
    assert page["#latency-name"].text == "parse"
    assert page.tip("#flame", 0.3, 2 * ROW + 9).endswith("800 ms exclusive, 20 calls")
    page["#flame-reset"].click()
    assert page.tip("#flame", 0.3, 2 * ROW + 9).startswith("query")


def test_timeline_is_in_wall_clock_time_and_gives_its_range(open_page):
    path = requests(utc_offset=7200)
    page = open_page(path)
    assert page.tip("#timeline", 0.23, FIRST_LANE + ROW + 9) == "query\n500 ms from 14:27:02.110000"
    summary = report(path, *page.drag(0.5, 0.2))
    assert summary.window.from_ns == pytest.approx(2 * SECOND, abs=20 * MS)
    assert summary.row("serve").calls == 3
    page["#range-zoom"].click()
    page.point("#timeline", 0.5, FIRST_LANE + 9).click().perform()
    assert page["#range"].text == "--from 3.100000000s --to 3.900000000s"


def test_a_range_of_several_files_is_in_the_wall_clock(open_page):
    paths = requests(), requests("b.rec", start=START + 2 * SECOND, utc_offset=-3600)
    page = open_page(*paths)
    assert report(*paths, *page.drag(3 / 12, 7 / 12)).row("serve").calls == 8


def test_one_slow_call_shows_among_too_many_to_draw(open_page):
    recording, step = Recording(), 20 * US
    for i in range(210_000):
        recording.call("tick", 1 + i * step + (i >= 100_000) * 50 * MS, 9 * US)
    path = recording.call("stall", 2 * SECOND + 10, 49 * MS).write("a.rec", length=5 * SECOND)
    page = open_page(path)
    assert "joined" in page["#timeline-note"].text
    assert page.tip("#timeline", 0.405, FIRST_LANE + 9) == "stall\n49.0 ms from 12:27:02.000000"
    assert re.match(r"\d+ calls", page.tip("#timeline", 0.2, FIRST_LANE + 9))
    page["#table tbody tr:last-child"].click()
    page["#slowest"].click()
    assert page["#range"].text == "--from 2.000000010s --to 2.049000010s"


def test_hostile_names_stay_text(open_page, browser):
    recording = Recording(host=HOSTILE_NAMES[1])
    for i, name in enumerate(HOSTILE_NAMES):
        recording.thread(200 + i, name)
        recording.call(recording.region(name, module=name), (i + 1) * MS, None, tid=200 + i)
    page = open_page(recording.write("a.rec"))
    assert browser.title == f"made up on {HOSTILE_NAMES[1]}"
    assert page.column(1)[:3] == [f"{name}1 open" for name in HOSTILE_NAMES[:3]]
    assert page.tip("#flame", 0.2, ROW + 9).startswith(HOSTILE_NAMES[2])
    assert len(browser.find_elements(By.CSS_SELECTOR, "script, img")) == 2


def test_an_empty_run_makes_a_page(open_page):
    page = open_page(Recording().write("a.rec"))
    assert page.column(1) == [] and not page["#timeline"].is_displayed()


@pytest.mark.parametrize(
    "kind, form",
    [("trace-event", "8.00s 2.20s"), ("pprof", "8.00s 2.20s")]
    + [(kind, "8,000,000,000 2,200,000,000") for kind in ("folded", "callgrind")],
)
def test_speedscope_agrees(browser, kind, form):
    viewer = BUILD / "npm/node_modules/speedscope/dist/release/index.html"
    require(viewer.exists(), "needs speedscope; try `sudo make setup`")
    path = export(kind, "--thread", 100, requests())
    browser.get(viewer.as_uri())
    wait_until(lambda: browser.find_elements(By.ID, "file"))[0].send_keys(str(path))
    wait_until(
        lambda: browser.title != "speedscope" and browser.find_elements(By.TAG_NAME, "canvas")
    )

    def totals():
        ActionChains(browser).send_keys("3").perform()
        text = re.sub(
            r"\s*\([^)]*%\)|[^\w.,\s]", "", browser.find_element(By.TAG_NAME, "body").text
        )
        return re.search(r"(\S+)\s+(\S+)\s+serve$", text, re.MULTILINE)

    assert " ".join(wait_until(totals, "speedscope's table").groups()) == form
