"""All of the report can be reached and read."""

import html
import re

from browser import SCREENS
from models import AWKWARD_NAMES, BERT, DETOUR, LATE, MARKUP, NO_QUERY, TWO_QUERIES, sample
from pytest import approx
from report_page import box, line, row


def contrast(page, selector, background):
    """As WCAG defines it."""

    def luminance(colour):
        shares = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
        red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    front = luminance(page.each(selector, "getComputedStyle(it).color")[0])
    back = luminance(page.each(background, "getComputedStyle(it).backgroundColor")[0])
    return max(front, back) / min(front, back)


def test_lists_that_are_cut_short_open(page):
    page.open(BERT, pane="sources")
    assert len(page.each(".at-step .source-row")) == 105
    page.click(".at-step summary")
    page.click(row("head.bias"))
    assert page.text(".inspector h3") == "head.bias"

    page.show("findings")
    page.click("details:has(> .names) > summary")
    assert len(page.each(".names li")) == 101
    page.click(".names li:last-child")
    assert page.sees(box(page.text(".names li:last-child")))


def test_a_path_opens_whole_with_its_lines_and_its_culprit_in_sight(page):
    page.open(BERT)
    path = ".finding[data-finding='1'] details:has(> .path-step)"
    page.click(path + " > summary")
    rest = path + " > details"
    count = int(re.search(r"\d+", page.each(rest + " > summary")[0])[0])
    page.click(rest + " > summary")
    assert len(page.each(rest + "[open] > .path-step")) == count > 10
    assert "<- here" in page.text(path)
    assert max(page.each(path + " span", "it.getBoundingClientRect().right")) <= page.rect(path)["right"] + 1


def test_an_opened_layer_has_its_path_and_its_parts_by_name(page):
    page.open(BERT, pane="graph")
    page.search("layer.3.attention", "enter")
    page.click(".inspector .toggle")
    assert page.text(".crumbs b") == "bert.encoder.layer.3.attention"
    for name in ("query", "key", "value"):
        assert page.each(box(f"bert.encoder.layer.3.attention.self.{name}"))


def test_the_first_view_is_readable_and_its_open_groups_close(page):
    page.open(BERT, pane="graph")
    assert page.camera[2] * min(page.each(".canvas .box text", "Number(it.getAttribute('font-size'))")) >= 9.5
    assert page.is_on_stage(box("pooled")) and page.is_on_stage(box("unused_head.weight"))
    height = page.rect(".world")["height"] / page.camera[2]
    page.toggle("bert")
    assert page.each(box("bert") + ".closed")
    assert page.rect(".world")["height"] / page.camera[2] < height
    page.toggle("bert")
    assert page.each(box("bert") + ".open")


def test_the_view_follows_a_visible_focus_which_opening_a_group_keeps(page):
    page.open(BERT, pane="graph")
    page.each(".fit", "it.focus()")
    page.press("tab")
    while not page.each(box("bert.encoder") + ":focus"):
        page.press("tab")
        assert page.is_on_stage(".canvas g:focus > .ring")
    assert page.each(".canvas g:focus > .ring", "getComputedStyle(it).stroke") != ["none"]
    page.press("enter")
    assert page.text(".crumbs b") == "bert.encoder"
    page.press("tab")
    assert page.is_on_stage(".canvas g:focus > .ring")
    page.press("escape")
    assert page.each(box("bert.encoder") + ":focus")


def test_rows_lines_and_charts_are_tab_stops_that_the_arrow_keys_move_through(page):
    def tab_to(pane, selector):
        page.show(pane)
        page.each(".panes [aria-current=true]", "it.focus()")
        for _ in range(40):
            page.press("tab")
            if page.each(selector + ":focus-visible"):
                return
        raise AssertionError(f"Tab does not reach {selector}")

    page.open(LATE)
    tab_to("sources", ".source-row")
    page.press("arrow_down", "enter")
    assert page.text(".inspector h3") == "0.bias"
    page.press("escape")
    tab_to("code", ".line")
    page.press("end", "enter")
    assert page.each(".line.selected") == page.each(".line")[-1:]
    page.show("charts")
    page.each(".chart-tabs [value=legend]", "it.focus()")
    page.press(*["tab"] * (1 if page.is_phone else 2), "arrow_right", "arrow_right", "arrow_down")
    assert page.step == 2 and page.state["select"].startswith("path:")
    page.click(".chart-tabs [value=depth]")
    page.press(*["tab"] * (2 if page.is_phone else 3), "end")
    assert page.each(".depth .datum:focus-visible")


def test_a_double_click_opens_one_level(page):
    page.open(BERT, pane="graph")
    page.click_in_graph(box("bert.encoder") + " .sign", times=2)
    assert page.text(".crumbs b") == "bert.encoder"
    if not page.is_phone:
        page.back()
        page.click_in_graph(box("bert.embeddings"), times=2)
        assert page.text(".crumbs b") == "bert.embeddings"


def test_the_graph_pans_within_bounds_zooms_at_the_cursor_and_is_refitted(page):
    page.open(DETOUR, pane="graph")
    x, y = page.middle(box("outside"))
    page.drag(x, y, 20, 10)
    assert page.middle(box("outside")) == approx((x + 20, y + 10), abs=1)
    assert page.selected[0] == []
    scale = page.camera[2]
    wheel = f"new WheelEvent('wheel', {{deltaY: -200, clientX: {x + 20}, clientY: {y + 10}}})"
    page.each(".canvas", f"it.dispatchEvent({wheel})")
    assert page.camera[2] > scale * 1.2
    assert page.middle(box("outside")) == approx((x + 20, y + 10), abs=1)

    page.each(".canvas", "it.focus()")
    page.press(*["arrow_left"] * 14, *["arrow_up"] * 10)
    assert page.sees(".canvas .box")
    page.click(".fit")
    page.resize(SCREENS[page.screen][0] - 60, 560)
    assert page.is_on_stage(".world")


def test_the_page_fits_the_screen_and_can_be_read_in_both_themes(page):
    page.open(LATE, DETOUR, TWO_QUERIES, options=("--theme", "dark"), pane="graph", select="path:b")
    assert page.each(".input", "it.hidden") == [True, False, True]
    assert page.evaluate(
        "(({scrollWidth, scrollHeight}) => [scrollWidth, scrollHeight])(document.body)"
    ) == list(SCREENS[page.screen])
    assert set(page.each(".inspector .number", "it.getClientRects().length")) == {1}
    for background in ("rgb(18, 21, 27)", "rgb(255, 255, 255)"):
        assert page.each(".graph", "getComputedStyle(it).backgroundColor") == [background]
        assert contrast(page, ".token-comment", ".pane.code") >= 4.5
        assert contrast(page, line(4) + " > b", ".pane.code") >= 4.5
        page.click(".theme")

    page.open(DETOUR, TWO_QUERIES)
    assert page.each(".inputs button") == ["model0.py", "model1.py"]
    assert page.sees(".inputs button:last-child")


def test_inputs_without_a_query_or_that_cannot_be_read_have_a_page_too(page):
    page.open(NO_QUERY, "w = (", pane="graph")
    page.click_box("y")
    assert page.text(".inspector h3") == "y"
    page.click(".inputs button:last-child")
    for pane in ("charts", "sources", "findings"):
        page.show(pane)
    assert page.sees(".input:not([hidden]) article.error")


def test_a_layer_leads_to_the_line_that_made_it(page):
    page.open(sample("transformer_block"), pane="graph")
    page.search("embedding", "enter")
    assert page.selected[1] == ["10"]


def test_a_finding_has_the_picture_that_explains_it(page):
    page.open(sample("double_softmax"))
    assert "softmax" in page.text(".finding .explanation")
    assert page.rect(".explanation")["right"] <= page.rect(".finding")["right"]


def test_markup_in_names_and_output_stays_text(page):
    page.open(AWKWARD_NAMES, pane="graph")
    page.search("mine", "enter")
    assert not page.each("#mine")
    for part in (".output", ".canvas", ".inspector"):
        assert MARKUP in page.text(part)


def test_in_a_frame_the_report_works_and_without_scripts_its_text_is_there(page, tmp_path):
    notebook = tmp_path / "notebook.html"
    report = html.escape(page.write_report((DETOUR,), ()).read_text())
    frame = '<iframe sandbox="{}" style="width: 370px; height: 640px" srcdoc="{}"></iframe>'
    notebook.write_text(frame.format("allow-scripts", report) + frame.format("", report))
    page.browser.open(notebook)
    frames = page.driver.switch_to
    try:
        frames.frame(0)
        page.wait_until("!document.querySelector('[aria-busy]')")
        page.each(".to-graph", "it.click()")
        assert page.selected[0] == ["outside"]
        frames.default_content()
        frames.frame(1)
        text = page.each("body", "it.innerText")[0]
    finally:
        frames.default_content()
    for words in (
        "left-framework",
        "Coverage",
        "float32 (2,)",
        "loss = tf.reduce_sum(scaled)",
        "need JavaScript",
    ):
        assert words in text
    assert "colour by size" not in text
