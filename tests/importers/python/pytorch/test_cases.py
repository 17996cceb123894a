"""The labelled PyTorch programs get their findings, and run as they do without the recorder.

Each is recorded twice: as it is, and with its backward pass on a worker thread, as on a GPU.
"""

import pytest

import forking
from harness import cases

CASES = cases.load("torch")
try:
    import transformers.models.gpt2.modeling_gpt2  # noqa: F401  # once, rather than in each fork
except ImportError:  # the newest versions are tested without it
    CASES = [case for case in CASES if "transformers" not in case.source]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path):
    plain = forking.run(case.program(), tmp_path / "plain", recorded=False)
    for on_device in (False, True):
        recorded = forking.run(case.program(), tmp_path / f"on_device={on_device}", on_device=on_device)
        assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
        result = recorded.check()
        cases.assert_findings(case, result)
        cases.assert_ending(case, result)
