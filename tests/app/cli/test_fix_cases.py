"""`whygrad check --fix` heals the cases whose faults have a usual cure, and edits no healthy one."""

import pytest

from harness import cases
from harness.command import json_report, whygrad
from test_cases import ONLY_RECORDED

CURABLE = {
    "broadcast-loss",
    "left-framework",
    "modified-in-place",
    "not-watched",
    "outside-tape",
    "stop-gradient",
    "tape-reused",
    "variable-replaced",
    "wrong-loss-input",
}
# None of their rule's cures fits these.
NOT_HEALED = {
    "discriminator_compiled_while_frozen",
    "padded_by_numpy_utility",
}


@pytest.mark.parametrize("folder", ["dsl", "classes", "keras", "training_keras"])
def test_fix_heals_the_faulty_cases_and_leaves_the_healthy_ones(folder, tmp_path):
    rules, programs = {}, {}
    for case in cases.load(folder):
        expected = {rule for rule, _ in case.labels("expect")}
        if case.name not in ONLY_RECORDED and not case.values_only and expected <= CURABLE:
            rules[case.name], programs[case.name] = expected, case.program()
            (tmp_path / case.name).write_text(case.program(), "utf-8")
    whygrad("check", "--fix", *programs, cwd=tmp_path)

    faulty = {name for name in programs if rules[name]}
    edited = {name for name in programs if (tmp_path / name).read_text("utf-8") != programs[name]}
    assert edited <= faulty
    report = json_report(*edited, cwd=tmp_path)
    assert [run["name"] for run in report["inputs"] if run["failure"]] == []
    left = {finding["location"]["file"] for finding in report["findings"] if finding["severity"] != "note"}
    assert sorted(faulty - (edited - left) - NOT_HEALED) == []
