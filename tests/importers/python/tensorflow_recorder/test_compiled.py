"""What a compiled function freezes, fills with zeros or refuses: the verdicts of `whygrad check`."""

import pytest
from programs import assert_unchanged, labelled

from harness import cases, forks
from harness.command import ROOT

PROGRAMS = sorted((ROOT / "tests" / "engine" / "analysis" / "compiled").glob("*.wg"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_recording_has_the_finding_of_the_engine(path, tmp_path):
    case = cases.Case(path.stem, path.read_text("utf-8"))
    result = forks.run(case.program(), tmp_path).check()
    assert result.alarms() == case.labels("expect")
    assert result.status == (1 if case.labels("expect") else 0)
    (finding,) = result.report["findings"]
    assert case.source.partition("\n")[0].removeprefix("# Says: ") in finding["message"]


def test_a_refusal_that_a_query_raises_is_no_fault_of_the_query(tmp_path):
    source = """
    w = tf.Variable(2.0)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            terms = []
            for i in tf.range(3.0):
                terms.append(w * i)
        return tape.gradient(terms[0], w)

    step()
    """
    assert forks.run(labelled(source).program(), tmp_path).check().alarms() == {("not-traceable", 10)}


def test_a_misspelt_attribute_in_a_graph_is_no_refusal(tmp_path):
    outcome = forks.run(
        labelled("\ntf.function(lambda x: x.nunpy())(tf.Variable(1.0) * 2.0)").program(), tmp_path
    )
    assert [each.get("fault", "other") for each in outcome.records("failure")] == ["other"]


def test_frozen_values_are_found_without_running_or_showing_anything(tmp_path):
    source = """
    class Settings:
        _rate, token = 0.123456, "first-secret"

        @property
        def rate(self):
            print("looked up")
            return self._rate

    settings, w = Settings(), tf.Variable(1.0)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = w * w * len(settings.token)
        w.assign_sub(0.01 * settings.rate * tape.gradient(loss, w))

    step()
    settings._rate, settings.token = 0.654321, "second-secret"
    step()
    print(w.numpy())
    """
    said = [each["message"].partition("; ")[2] for each in assert_unchanged(source, tmp_path)["findings"]]
    assert said == [
        "`self._rate` was about 0.1 when `rate` was traced, and is now about 0.7",
        "`settings.token` has changed since `step` was traced",
    ]
