"""`whygrad check` agrees with the labels, and with the gradients that TensorFlow gave."""

import pytest

from harness import cases

CASES = [case for folder in ("dsl", "classes", "functions", "forms") for case in cases.load(folder)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    result = cases.diagnose(case, tmp_path)
    if case.queries is not None:
        cases.assert_gradients(case, result)
    if not case.values_only:
        cases.assert_findings(case, result)
        cases.assert_ending(case, result)
