"""What the README and the manual show is what the program does."""

import re

import pytest

from harness.command import ROOT, interpreter, whygrad


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_readme_shows_lines_of_the_real_report():
    report = whygrad("check", "samples/numpy_loss.py").stdout.splitlines()
    assert [line for line in block("README.md", "text").splitlines() if line not in report] == []


def test_the_walk_through_shows_the_real_finding_and_a_repair_that_works(tmp_path):
    def run(program, *options):
        (tmp_path / "train.py").write_text(program)
        return whygrad("run", *options, "--", interpreter("torch"), "train.py", cwd=tmp_path)

    program = block("docs/walk-through.md", "python")
    _command, finding = block("docs/walk-through.md", "console").split("\n", 1)
    assert finding in run(program).stderr
    assert run(program, "--fix").returncode == 0
    assert (tmp_path / "train.py").read_text() == program.replace(".item()", "")


@pytest.mark.parametrize(
    ("page", "language", "verdict"),
    [
        ("docs/dsl.md", "python", "error[non-differentiable]"),
        ("docs/json-models.md", "json", "error[stop-gradient]"),
        ("docs/trace-format.md", "json", "healthy"),
    ],
)
def test_the_example_of_each_input_format_runs(page, language, verdict):
    assert verdict in whygrad("check", "-", input=block(page, language)).stdout
