"""`whygrad check` agrees with the labels, and with the gradients that TensorFlow gave."""

import pytest

from harness import cases

FOLDERS = ("dsl", "classes", "functions", "forms", "keras", "training_keras")
# These need something that only the real framework has.
ONLY_RECORDED = {
    "checkpointed_text_model",
    "fit_spectral_term",
    "forward_mode_slope_penalty",
    "loss_rounded_through_text",
    "mirrored_strategy_fit",
    "mirrored_strategy_rounded_loss",
    "mixed_float16_classifier",
    "numpy_loss_in_py_function_fit",
    "py_function_beside_working_path",
    "ragged_bag_of_words",
}
CASES = [case for folder in FOLDERS for case in cases.load(folder) if case.name not in ONLY_RECORDED]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    result = cases.diagnose(case, tmp_path)
    if case.queries is not None:
        cases.assert_gradients(case, result)
    if not case.values_only:
        cases.assert_findings(case, result)
        cases.assert_ending(case, result)
