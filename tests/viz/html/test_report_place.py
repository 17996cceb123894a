"""The report keeps the reader's place."""

from models import BERT, DETOUR, DIES_AT_STEP_25, LATE, TWO_QUERIES, sample
from pytest import approx
from report_page import box, line, row


def appearance(page):
    """All that the state decides."""
    fields = page.each(".controls :is(input, select), .by-size", "[it.value, it.checked]")
    texts = [
        page.text(part) for part in (".canvas", ".crumbs", ".remark", ".count", ".inspector:not([hidden])")
    ]
    current = page.each(":is(.inputs, .panes) [aria-current=true]")
    return fields, texts, current, page.selected, [round(number) for number in page.camera]


def test_a_reload_back_forward_and_a_pasted_link_give_the_same_page(page):
    page.open(TWO_QUERIES, LATE, pane="graph")
    first = appearance(page)
    page.click(".inputs button:last-child")
    page.enter_step(37)
    page.click(".by-size")
    page.search("2.bias", "enter")
    page.drag(*page.middle(".stage"), 20, -10)
    last = appearance(page)
    assert {"input", "step", "select", "view", "sized", "search"} <= page.state.keys()

    page.reload()
    assert appearance(page) == last
    for _ in range(3):
        page.back()
    assert appearance(page) == first
    for _ in range(3):
        page.forward()
    assert appearance(page) == last
    page.open(TWO_QUERIES, LATE, **page.state)
    assert appearance(page) == last


def test_the_menu_and_the_graph_agree_after_leaving_the_page(page):
    page.open(TWO_QUERIES, pane="graph")
    page.choose(".query", "arrow_up")
    page.visit("about:blank")
    page.back()
    page.wait_for_data()
    assert page.each(".query", "it.selectedIndex") == [0]
    assert page.each(box("a")) and not page.each(box("b"))


def test_an_address_that_makes_no_sense_gives_a_whole_page(page):
    nonsense = {"input": 9, "query": "x", "step": 10**9, "pass": 7, "group": "/none", "view": "1e99_NaN_0"}
    page.open(LATE, **nonsense, closed="?", select="finding:length", module="<b>", pane="graph")
    assert page.step == 39
    assert page.sees(".canvas .box, .canvas .closed")


def test_escape_back_and_the_crumbs_leave_a_group_for_the_view_that_was_left(page):
    page.open(BERT, pane="graph")
    page.pan_to(box("bert.encoder"))
    camera = page.camera
    for go_up in (lambda: page.press("escape"), page.back, lambda: page.click(".crumbs button")):
        page.toggle("bert.encoder")
        assert page.text(".crumbs b") == "bert.encoder"
        go_up()
        assert page.text(".crumbs b") == "whole graph"
        assert page.camera == approx(camera, abs=0.5)


def test_the_inspector_leaves_its_box_in_sight_and_closes(page):
    page.open(sample("detached_encoder"), pane="graph")
    page.pan_to(box("decoder"), share=0.9)
    stage = page.rect(".stage")
    page.click(box("decoder"))
    assert page.text(".inspector h3") == "decoder"
    assert page.is_on_stage(box("decoder"))
    assert page.rect(".stage")["height"] > stage["height"] / 2
    page.click(".inspector .close")
    assert page.rect(".stage") == stage


def test_a_finding_its_box_and_its_line_lead_to_each_other(page):
    culprit = (["outside"], ["5"], ["left-framework"])
    page.open(DETOUR)
    page.click(".to-graph" if page.is_phone else ".finding h3")
    assert page.selected == culprit
    assert page.sees(box("outside"))
    page.click_box("squared")
    assert page.selected == (["squared"], ["4"], [])
    assert page.each(".canvas .box.unrelated", "it.getAttribute('aria-label')") == ["b"]
    page.click_in_graph(".canvas .mark rect")
    assert page.selected == culprit
    page.click_line(7)
    assert page.selected == (["loss"], ["7"], [])
    assert page.is_on_stage(box("loss"))
    page.click_line(5)
    assert page.selected == culprit


def test_the_counterparts_of_a_box_are_scrolled_into_sight(page):
    page.open(BERT, pane="graph")
    page.click_box("pooled")
    page.show("findings")
    assert page.sees(".finding.selected header b")
    page.show("code")
    assert page.sees(line(15))


def test_a_row_or_a_point_stays_where_it_was_clicked(page):
    page.open(sample("deep_sigmoid"), chart="depth")
    for pane, target in (("sources", row("weights[12]")), ("charts", ".depth .datum[aria-label*='9']")):
        page.show(pane)
        place = page.middle(target)
        page.click_at(*place)
        assert page.sees(".canvas .selected")
        page.show(pane)
        assert page.each(target, "it.classList.contains('selected')")[0]
        rect = page.rect(target)
        assert rect["y"] + rect["height"] / 2 == approx(place[1], abs=1)


def test_the_selection_outlasts_a_step_and_the_step_a_selection(page):
    page.open(DIES_AT_STEP_25, pane="graph", select="path:k1")
    page.choose(".slider", "end")
    assert (page.step, page.selected[0]) == (99, ["k1"])
    page.click_line(6)
    assert (page.step, page.selected[0]) == (99, ["k2"])
    page.click_line(9)
    assert (page.step, page.selected[2]) == (99, ["zero-gradient"])


def test_search_counts_without_moving_and_enter_visits_each_match_in_either_direction(page):
    page.open(BERT, pane="graph")
    camera = page.camera
    page.search("nowhere", "enter")
    assert (page.text(".count"), page.camera) == ("no matches", camera)
    page.search("head.weight")
    assert (page.text(".count"), page.camera) == ("2 matches", camera)
    page.press("enter")
    assert (page.text(".count"), page.text(".inspector h3")) == ("1 of 2", "head.weight")
    page.search("key.bias", "enter")
    assert page.text(".inspector h3") == "bert.encoder.layer.0.attention.self.key.bias"
    page.press("enter", shift=True)
    assert page.text(".count") == "6 of 6"
    assert page.sees(box("bert.encoder.layer.5.attention.self.key.bias"))
    page.search("stop-gradient", "enter")
    assert page.selected == (["pooled"], ["15"], ["stop-gradient"])
