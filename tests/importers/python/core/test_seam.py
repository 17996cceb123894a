"""The shape of the package, which no single behaviour would show."""

import ast
import graphlib
import re

import pytest

from harness.command import ROOT

PACKAGE = ROOT / "importers" / "python" / "whygrad"


def imports_of(path):
    """The modules of the package, also those that are imported only for their types."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for target in [base, *(base / each.name for each in node.names)]:
                if target.with_suffix(".py").is_file():
                    yield target.with_suffix(".py")


def test_no_import_runs_in_a_circle():
    graph = {path: set(imports_of(path)) for path in PACKAGE.rglob("*.py")}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_the_core_knows_no_framework():
    for path in (PACKAGE / "_core").glob("*.py"):
        assert {each.parent.name for each in imports_of(path)} <= {"_core"}
        assert not re.search(r"^\s*(import|from) (torch|tensorflow|keras)", path.read_text(), re.MULTILINE)


@pytest.mark.parametrize(
    ("folder", "private"),
    [("_torch", r"torch(\.\w+)*\._[A-Za-z]"), ("_tensorflow", r"tensorflow\.python|keras\.src")],
)
def test_private_names_stand_in_one_file(folder, private):
    assert [
        path.name for path in (PACKAGE / folder).glob("*.py") if re.search(private, path.read_text())
    ] == ["private.py"]
