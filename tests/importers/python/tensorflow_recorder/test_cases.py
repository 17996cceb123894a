"""The labelled TensorFlow and Keras programs get their findings."""

import programs
import pytest

from harness import cases, forks


@pytest.mark.parametrize("case", cases.load("dsl") + cases.load("keras"), ids=lambda case: case.name)
def test_case(case, tmp_path):
    result = forks.run(case.program(), tmp_path).check()
    cases.assert_findings(case, result)
    cases.assert_ending(case, result)
    if not case.labels("raises"):
        assert "only its connections" not in programs.notices(result.report)
