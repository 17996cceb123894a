"""The labelled PyTorch programs get their findings, and run as they do without the recorder."""

import pytest
import transformers.models.gpt2.modeling_gpt2  # noqa: F401  # once, rather than in each fork

import forking
from harness import cases


@pytest.mark.parametrize("case", cases.load("torch"), ids=lambda case: case.name)
def test_case(case, tmp_path):
    recorded = forking.run(case.program(), tmp_path)
    plain = forking.run(case.program(), tmp_path / "plain", recorded=False)
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    result = recorded.check()
    cases.assert_findings(case, result)
    cases.assert_ending(case, result)
