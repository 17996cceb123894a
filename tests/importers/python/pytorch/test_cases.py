"""The labelled PyTorch programs get their findings, and run as they do without the recorder."""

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
    recorded = forking.run(case.program(), tmp_path)
    plain = forking.run(case.program(), tmp_path / "plain", recorded=False)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    result = recorded.check()
    cases.assert_findings(case, result)
    cases.assert_ending(case, result)
