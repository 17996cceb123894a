"""The HTML report, as a reader uses it."""

import pytest
from browser import Browser, chromium

from harness.command import whygrad

DETOUR = """\
w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.5)
with tf.GradientTape() as tape:
    squared = w * w
    outside = squared.numpy()
    scaled = outside * b
    loss = tf.reduce_sum(scaled)
tape.gradient(loss, [w, b])
"""

TRAINING = """\
w = tf.Variable([1.0, 2.0])
for step in range(4):
    with tf.GradientTape() as tape:
        h = w * w
        for t in range(30):
            h = h * 1.01
        loss = tf.reduce_sum(h)
    w.assign_sub(0.1 * tape.gradient(loss, w))
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not chromium():
        pytest.skip("Chromium is not installed")
    running = Browser(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report on some models. Afterwards, checks that the page logged and fetched nothing."""
    report = tmp_path / "report.html"

    def open_report(*models, options=()):
        paths = [tmp_path / f"model{index}.py" for index in range(len(models))]
        for path, model in zip(paths, models, strict=True):
            path.write_text(model)
        assert whygrad("check", *paths, *options, "--output", report).returncode in (0, 1)
        browser.open(report)
        return browser

    yield open_report
    assert browser.complaints == []
    assert browser.requests == [report.as_uri()]


def card(name):
    return f'.canvas [aria-label="{name}"]'


def selected(page):
    cards = page.each(".canvas .selected", "it.getAttribute('aria-label')")
    return cards, page.each(".line.selected > b"), page.each(".finding.selected header b")


def test_finding_node_and_line_select_each_other(show):
    page = show(DETOUR)
    culprit = (["outside"], ["5"], ["left-framework"])
    page.click(".finding h3")
    assert selected(page) == culprit
    page.click(card("squared"))
    assert selected(page) == (["squared"], ["4"], [])
    page.click(".canvas .mark rect")
    assert selected(page) == culprit
    page.click('.line[data-line$=":6"]')
    assert selected(page) == (["scaled"], ["6"], [])
    page.click('.line[data-line$=":5"]')
    assert selected(page) == culprit


def test_a_node_shows_its_histograms_and_dims_what_is_unrelated(show):
    page = show(DETOUR)
    page.click(card("scaled"))
    assert page.each(".inspector figcaption") == ["value", "gradient"]
    page.click(card("squared"))
    assert page.each(".canvas .box.unrelated", "it.getAttribute('aria-label')") == ["b"]


def test_the_graph_starts_fitted_pans_and_zooms_at_the_cursor(show):
    page = show(DETOUR)
    stage, world = page.each(".canvas, .world", "it.getBoundingClientRect().toJSON()")
    assert stage["top"] <= world["top"] and world["bottom"] <= stage["bottom"]

    x, y = page.middle(card("squared"))
    page.mouse("mousePressed", x, y, button="left", clickCount=1)
    page.mouse("mouseMoved", x + 50, y + 30, button="left")
    page.mouse("mouseReleased", x + 50, y + 30, button="left", clickCount=1)
    assert page.middle(card("squared")) == pytest.approx((x + 50, y + 30), abs=1)
    assert selected(page) == ([], [], [])

    wheel = f"new WheelEvent('wheel', {{deltaY: -200, clientX: {x + 50}, clientY: {y + 30}}})"
    page.each(".canvas", f"it.dispatchEvent({wheel})")
    assert page.each(".world", "it.getBoundingClientRect().height")[0] > world["height"] * 1.2
    assert page.middle(card("squared")) == pytest.approx((x + 50, y + 30), abs=1)


def test_a_group_opens_and_the_crumbs_lead_back(show):
    page = show(TRAINING)
    page.click(".canvas .closed", times=2)
    assert page.each(".crumbs button")[0] == "whole graph"
    assert not page.each(card("loss"))
    page.click(".crumbs button")
    assert page.each(card("loss"))
    page.click(".canvas .closed path")
    assert not page.each(card("loss"))


def test_the_step_slider_and_the_heat_map_drive_the_graph(show):
    page = show(TRAINING)
    first = page.each(card("w"))
    page.each(".stepper input", "it.focus()")
    page.press("End", 35)
    assert page.each(".stepper output") == ["3"]
    assert page.each(card("w")) != first
    page.click('.heat .datum[data-query="0"]')
    assert page.each(".stepper output") == ["0"]
    assert page.each(card("w")) == first


def test_search_selects_a_node(show):
    page = show(DETOUR)
    page.click(".search")
    page.send("Input.insertText", text="SCAL")
    assert selected(page)[0] == ["scaled"]


def test_several_inputs_get_tabs_and_the_broken_one_opens_first(show):
    page = show(TRAINING, DETOUR)
    assert page.each("main", "it.hidden") == [True, False]
    page.click(".tabs button")
    assert page.each("main", "it.hidden") == [False, True]
    assert page.each("main:not([hidden]) " + card("loss"))


def test_the_theme_switches(show):
    page = show(DETOUR, options=("--theme", "dark"))
    assert page.each(".graph", "getComputedStyle(it).backgroundColor") == ["rgb(18, 21, 27)"]
    page.click(".theme")
    assert page.each(".graph", "getComputedStyle(it).backgroundColor") == ["rgb(255, 255, 255)"]


def test_markup_in_names_and_output_stays_text(show):
    name = "</template></script><i id=mine>&amp;"
    page = show(f"""\
w = tf.Variable(1.0)
print({name!r})
with tf.GradientTape() as tape:
    with tf.name_scope({name!r}):
        loss = tf.stop_gradient(w) * 2.0
tape.gradient(loss, {{{name!r}: w}})
""")
    page.click(".finding h3")
    assert not page.each("#mine")
    assert name in page.each(".output")[0]
    assert name in page.each(".canvas")[0]
