"""The class of a crash, as the recorder states it."""

import runpy

import pytest
from fake import recording_in, records


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("{}['info']", "other"),
        ("{}['nan']", "other"),
        ("raise ValueError('no information on finance')", "other"),
        ("raise ValueError('the loss is NaN')", "non_finite"),
        ("import math\nif not math.isfinite(math.inf):\n    raise RuntimeError('stop')", "non_finite"),
        ("grad = None\ngrad.norm()", "missing_gradient"),
        ("grad = None\nassert grad is not None", "missing_gradient"),
        ("(1.0).assign_sub(1)", "not_a_variable"),
    ],
)
def test_a_crash_is_classed_by_whole_words_and_by_what_the_check_tested(text, fault, tmp_path):
    (tmp_path / "job.py").write_text(text)
    recording = recording_in(tmp_path)
    recording.flush()
    with pytest.raises(Exception) as raised:
        runpy.run_path(str(tmp_path / "job.py"))
    recording.close(raised.value)
    assert records(recording.writer, "failure")[0]["fault"] == fault


def test_an_exception_raised_from_that_of_a_query_is_the_querys(tmp_path):
    recording, error, wrapped = recording_in(tmp_path), RuntimeError("no graph"), ValueError("step failed")
    recording.query_error(error, "other")
    recording.flush()
    wrapped.__cause__ = error
    recording.close(wrapped)
    assert records(recording.writer, "failure")[0]["fault"] == "query"
