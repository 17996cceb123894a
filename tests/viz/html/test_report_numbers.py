"""What the report shows is true of the query and the step that it names."""

import functools
import json

from models import ACCUMULATION, BERT, CHANGING_GRAPH, DIES_AT_STEP_25, LATE, TWO_QUERIES, sample
from pytest import approx
from report_page import box, numbers_in, row

from harness.command import json_report


@functools.cache
def recorded_norms(trace):
    """By step and source, as the JSON report has them."""
    return {
        (query["step"], source["name"]): source["gradient"]["statistics"]["norm"]
        for query in json_report(trace)["queries"]
        for source in query["sources"]
        if source["gradient"]
    }


def shows(page, selector, number):
    return approx(number, rel=0.01) in numbers_in(page.text(selector))


def cell(step, path):
    return f'.timeline .datum[data-step="{step}"][data-path={json.dumps(path)}]'


def test_the_timeline_shows_the_weights_gradient_drop_to_zero_and_leads_to_any_step_and_layer(page):
    page.open(DIES_AT_STEP_25, pane="charts")
    cells = page.each(
        ".timeline .datum[data-path=k1][data-step]", "[Number(it.dataset.step), it.textContent]"
    )
    for step, tooltip in cells:
        if not 20 <= step <= 25:
            assert tooltip.splitlines()[1].endswith(": 0") == (step > 25)
    assert "zero" in page.text(".timeline")
    # A phone has no room for a column for each step.
    steps = [step for step, _ in cells if step < 25][-2:] if page.is_phone else [23, 24]
    for step, name in zip(steps, ("k1", "k2"), strict=True):
        page.show("charts")
        page.click(cell(step, name))
        assert (page.step, page.selected[0]) == (step, [name])
        assert page.is_on_stage(box(name))
    page.show("charts")
    page.click(".timeline .mark")
    assert (page.step, page.selected[2]) == (25, ["zero-gradient"])


def test_a_module_opens_in_the_timeline(page):
    page.open(BERT, pane="charts")
    assert not page.each(cell(0, "head.bias"))
    page.click(".timeline .datum[data-path=head]:not([data-step])")
    page.click(cell(5, "head.bias"))
    assert (page.step, page.text(".inspector h3")) == (5, "head.bias")


def test_a_row_leads_to_its_own_query_and_a_scalar_keeps_its_sign(page):
    page.open(TWO_QUERIES, pane="sources")
    assert "None" in page.text(row("w", table=2))
    assert shows(page, row("w", table=1), -3)
    page.click(row("w", table=1))
    assert page.each(".query", "it.selectedIndex") == [0]
    assert shows(page, ".canvas .selected", -3)
    assert shows(page, ".inspector", -3)


def test_the_table_the_inspector_and_an_opened_group_have_the_numbers_of_the_step(page):
    norms = recorded_norms(LATE)
    page.open(LATE, pane="sources", step=5)
    assert shows(page, row("0.weight"), norms[5, "0.weight"])
    page.click(row("0.weight"))
    group = page.state.get("group")
    for step in (5, 9, 24):
        page.enter_step(step)
        assert page.state.get("group") == group
        assert shows(page, ".canvas .selected", norms[step, "0.weight"])
        assert shows(page, ".inspector", norms[step, "0.weight"])


def test_a_watched_step_keeps_the_graph_and_the_marks_and_says_what_was_recorded(page):
    page.open(BERT, pane="graph")
    boxes = page.each(".canvas [aria-label]", "it.getBoundingClientRect().toJSON()")
    assert page.text(".remark") == ""
    for step in (5, 37):
        page.enter_step(step)
        assert page.each(".canvas [aria-label]", "it.getBoundingClientRect().toJSON()") == boxes
        assert "stop-gradient" in page.text(".canvas .mark")
        assert "unconnected" in page.text(".canvas .mark")
        assert ("only watched" in page.text(".remark")) == (step > 11)
    page.toggle("head")
    assert page.sees(".remark")
    page.enter_step(5)
    assert shows(page, box("head.weight"), recorded_norms(BERT)[5, "head.weight"])


def test_each_pass_of_a_step_can_be_shown(page):
    page.open(ACCUMULATION, pane="graph", step=1)
    assert shows(page, box("w"), 4)
    page.choose(".pass", "arrow_down")
    assert shows(page, box("w"), 5)
    page.click(".earlier")
    page.click(".earlier")
    assert (page.step, page.each(".pass", "it.value")) == (0, ["pass 3 of 3"])
    assert shows(page, box("w"), 3)


def test_a_group_that_a_step_lacks_gives_way_to_the_graph_around_it(page):
    page.open(CHANGING_GRAPH, pane="graph", step=1)
    page.click_in_graph(".canvas .closed .sign")
    group = page.text(".crumbs b")
    page.click(".earlier")
    assert f"the graph of step 0 has no group {group}" in page.text(".remark")
    assert page.sees(box("loss"))
    page.click(".later")
    assert page.text(".crumbs b") == group


def test_another_query_clears_the_selection_and_its_line_leads_to_it(page):
    page.open(TWO_QUERIES)
    page.click(".to-graph")
    assert page.selected[2] == ["stop-gradient"]
    page.choose(".query", "arrow_up")
    assert page.selected == ([], [], [])
    assert not page.sees(".inspector")
    page.click_line(8)
    assert page.each(".query", "it.selectedIndex") == [1]
    assert page.sees(box("b"))


def test_a_layer_shows_its_parameters_their_history_and_histograms_that_name_their_tensor(page):
    page.open(sample("small_cnn"), pane="graph")
    page.search("dense", "enter")
    assert page.each(".inspector .parameters .name") == ["kernel", "bias"]
    captions = page.each(".inspector figcaption")
    assert captions and all("output" in caption for caption in captions)
    page.each(".inspector svg.history", "it.focus()")
    page.press("end")
    assert page.step == 2
    assert "step 2" in page.text(".inspector .parameters h4")


def test_a_point_of_the_chart_by_depth_leads_to_its_layer(page):
    page.open(sample("deep_sigmoid"), pane="charts", chart="depth")
    point = ".depth .datum[aria-label='hidden #10']"
    tooltip = page.each(point + " title")[0]
    page.click(point)
    assert page.selected[0] == ["hidden"]
    assert "10" in page.text(".crumbs b")
    assert shows(page, ".inspector", numbers_in(tooltip)[-1])


def test_colours_keep_one_scale_and_names_and_marks_stay_over_the_run(page):
    page.open(DIES_AT_STEP_25, pane="graph", chart="legend", step=2)
    assert not page.each(".canvas [class*=scale-]")
    page.click(".by-size")
    assert page.each(".canvas [class*=scale-]")
    scales = set()
    for step in (20, 99):
        page.show("charts")
        page.enter_step(step)
        scales.add(page.text(".legend svg:last-child"))
    assert len(scales) == 1 and numbers_in(*scales)
    assert page.each(box("k1"))
    assert "zero-gradient" in page.text(".canvas .mark")


def test_what_the_report_has_no_room_for_is_named_and_shown_without_numbers(page):
    others = [TWO_QUERIES] * 19
    page.open(BERT, *others, pane="graph", step=7)
    page.search("head.weight", "enter")
    assert "leaves out this graph's numbers at step 7" in page.text(".remark")
    assert "∇" not in page.text(".canvas")
    page.click(".remark button")
    assert shows(page, box("head.weight"), recorded_norms(BERT)[page.step, "head.weight"])
