"""The report in Chromium, on a run whose every slice is known.

Each of two probes is fed to n0, computed on there for 40 ms, sent to n1 for 20 ms, and computed on
there for 40 ms.
"""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from c40face.colours import stage_colours
from c40face.run.report import Tab, write_report
from c40face.topology.board.reader import parse_board
from c40face.topology.machine import Machine

MARKUP = "</script><b>bold"
COLOURS = stage_colours(["convolve", "share-jets", MARKUP])
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def timed(board):
    with Machine(board) as machine, machine.batch():
        with machine.stage("read"):
            rows = machine.feed(np.zeros((2, 1), np.float32))
        with machine.stage("convolve"):
            machine.work(rows.job, 0, {"arithmetic": 10**6})
        with machine.stage("share-jets"):
            rows = machine.send(rows, 1, words=10**5)
        with machine.stage(MARKUP):
            machine.work(rows.job, 1, {"arithmetic": 10**6})
    return machine.timing()


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not path:
        pytest.skip("needs a browser: install Chromium, so that `chromium` is on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    pair = parse_board('[nodes]\nn0 = {}\nn1 = {}\n[[links]]\nends = ["n0:0", "n1:3"]')
    tabs = [Tab("pair", timed(replace(pair, name="pair"))), Tab("large", timed("compact:100"))]
    write_report(path, "Two boards", answer="An answer.", tabs=tabs)
    return path


@pytest.fixture
def opened(browser, report):
    """Opens the report, and afterwards checks that it asked for nothing and had no error."""
    complaints, pages = [], []

    def open_page(width=1200, **options):
        page = browser.new_page(viewport={"width": width, "height": 1400}, **options)
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: line.type == "error" and complaints.append(line))
        page.on("request", lambda r: r.url == report.as_uri() or complaints.append(r.url))
        page.goto(report.as_uri())
        pages.append(page)
        return Viewer(page)

    yield open_page
    for page in pages:
        page.close()
    assert not complaints


class Viewer:
    """The first tab's timeline, which spans 140 ms."""

    def __init__(self, page):
        self.page = page

    def __call__(self, selector):
        return self.page.locator(".tab:not([hidden]) .viewer").locator(selector)

    def place(self, milliseconds, node):
        expect(self("[name=range]")).not_to_be_empty()
        self("canvas").scroll_into_view_if_needed()
        time, top = self("[name=moment]").bounding_box(), self("canvas").bounding_box()["y"]
        return time["x"] + time["width"] * milliseconds / 140, top + 56 + 30 * node

    def point(self, milliseconds, node):
        self.page.mouse.move(*self.place(milliseconds, node))

    def colour(self, selector, style):
        text = self(selector).evaluate(f"element => getComputedStyle(element).{style}")
        return "#" + bytes(map(int, text[4:-1].split(","))).hex()

    def pixel(self, milliseconds, node):
        read = """(canvas, [x, y]) => {
            const box = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data];
        }"""
        return "#" + bytes(self("canvas").evaluate(read, self.place(milliseconds, node))[:3]).hex()

    def span(self):
        return [float(end.split()[0]) for end in self("[name=range]").inner_text().split(" to ")]


def test_a_slice_tells_what_it_is_and_what_it_waited_for(opened):
    viewer = opened()
    viewer.point(80, 1)
    assert viewer(".tip").inner_text().splitlines() == [
        f"{MARKUP} of probe 1",
        "n1 computes for 1,000,000 cycles.",
        "Takes 40 ms, from 60 ms.",
        "Waited for n0:0 → n1:3 to deliver share-jets of probe 1. "
        "Until then, n1 was idle for 60 ms.",
    ]
    viewer.point(60, 0)
    expect(viewer(".tip")).to_contain_text("convolve of probe 2")
    expect(viewer(".tip")).to_contain_text("Waited for n0 to start a transfer for share-jets")
    viewer.point(20, 1)
    expect(viewer(".tip")).to_contain_text("n1 is idle")


def test_the_board_shows_the_moment_in_the_timelines_colours(opened):
    viewer = opened()
    nodes = "[data-node='0'] rect", "[data-node='1'] rect"
    viewer.point(50, 0)
    assert viewer.pixel(70, 0) == viewer.colour(nodes[0], "fill") == COLOURS["convolve"]
    assert viewer.colour("[data-link]", "stroke") == COLOURS["share-jets"]
    assert viewer.colour(nodes[1], "fill") == "#ffffff"
    expect(viewer("[name=state]")).to_contain_text("1 of 2 nodes, 1 of 1 link")
    viewer("[name=moment]").fill("900")
    assert [viewer.colour(node, "fill") for node in nodes] == ["#ffffff", COLOURS[MARKUP]]
    expect(viewer("[name=state]")).to_contain_text("1 of 2 nodes, 0 of 1 link")
    viewer("[name=load]").click()
    expect(viewer("[name=state]")).to_have_text("How busy each node and link is during the probes")


def test_it_zooms_about_the_pointer_and_pans(opened):
    viewer = opened()
    mouse = viewer.page.mouse
    viewer.point(70, 0)
    mouse.wheel(0, -400 * np.log(4))
    expect(viewer("[name=range]")).not_to_have_text("0 to 140 ms")
    assert viewer.span() == pytest.approx([52.5, 87.5], abs=0.5)
    mouse.down()
    viewer.point(35, 0)
    mouse.up()
    assert viewer.span() == pytest.approx([61.25, 96.25], abs=0.5)
    viewer("canvas").press("ArrowLeft")
    assert viewer.span()[0] == pytest.approx(57.75, abs=0.5)
    viewer("[name=all]").click()
    assert viewer.span() == [0, 140]


def test_a_click_follows_a_probe_and_a_box_shows_the_critical_path(opened):
    viewer = opened()
    viewer.page.mouse.click(*viewer.place(20, 0))
    assert viewer.pixel(30, 0) == COLOURS["convolve"] != viewer.pixel(70, 0)
    viewer("[name=all]").click()
    viewer("[name=critical]").check()
    assert viewer.pixel(138, 1) == COLOURS[MARKUP] != viewer.pixel(98, 1)


def test_a_phone_shows_it_without_scrolling_sideways_and_can_tap_and_pinch(opened):
    viewer = opened(390, has_touch=True)
    page = viewer.page
    page.touchscreen.tap(*viewer.place(20, 0))
    expect(viewer(".tip")).to_contain_text("convolve of probe 1")
    tip = viewer(".tip").bounding_box()
    assert 0 <= tip["x"] <= 390 - tip["width"]
    viewer("[name=all]").tap()
    touches = page.context.new_cdp_session(page)
    for kind, times in {"touchStart": (56, 84), "touchMove": (14, 126), "touchEnd": ()}.items():
        points = [dict(zip("xy", viewer.place(time, 0), strict=True)) for time in times]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert viewer.span() == pytest.approx([52.5, 87.5], abs=1)
    for tab, nodes in {"pair": 2, "large": 100}.items():
        page.get_by_role("tab", name=tab).tap()
        expect(viewer("[data-node]")).to_have_count(nodes)
        expect(viewer("[name=range]")).not_to_be_empty()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert viewer("[data-node='99'] text").bounding_box()["height"] >= 8


def test_without_scripts_there_is_a_still_timeline(opened):
    page = opened(java_script_enabled=False).page
    assert [still.is_visible() for still in page.locator(".still svg").all()] == [True, True]
    assert not page.locator("canvas").first.is_visible()
