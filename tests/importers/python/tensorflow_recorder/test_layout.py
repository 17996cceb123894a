"""The recorder's private names are in one file, and its modules import each other in no circle."""

import ast
import graphlib

from harness.command import ROOT

MODULES = {
    path.stem: ast.parse(path.read_text("utf-8"))
    for path in (ROOT / "importers" / "python" / "whygrad" / "_tensorflow").glob("*.py")
}


def is_private(node):
    if isinstance(node, ast.ImportFrom):
        return node.level == 0 and node.module.startswith(("tensorflow.", "keras.", "tf_keras."))
    if not isinstance(node, ast.Attribute) or ast.unparse(node.value) in ("self", "sys"):
        return False
    return node.attr.startswith("_") and not node.attr.endswith("__") and node.attr != "_replace"


def test_one_file_has_every_private_name():
    assert {name for name, tree in MODULES.items() if any(map(is_private, ast.walk(tree)))} == {"private"}


def test_no_modules_import_each_other():
    imports = {
        name: {
            node.module or alias.name
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom) and node.level == 1
            for alias in node.names
        }
        for name, tree in MODULES.items()
    }
    assert set(graphlib.TopologicalSorter(imports).static_order()) == set(MODULES)
