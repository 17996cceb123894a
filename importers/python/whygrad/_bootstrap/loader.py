"""Imports the package around this folder, rather than another version that may be installed.

The folder is gone after the run. So the recorder's code is named `<path>`, which tells a coverage tool or a
debugger that there is no file to report on or to step into. `sitecustomize` runs this file in the same way.
"""

from __future__ import annotations

import os
from importlib.machinery import ModuleSpec
from typing import Any


class Loader:
    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "whygrad":
            return None
        stem = os.path.join(self._package, *name.split(".")[1:])
        is_package = os.path.isdir(stem)
        origin = os.path.join(stem, "__init__.py") if is_package else stem + ".py"
        loader: Any = self
        return (
            ModuleSpec(name, loader, origin=origin, is_package=is_package) if os.path.isfile(origin) else None
        )

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        path = module.__spec__.origin
        with open(path, "rb") as file:
            exec(compile(file.read(), f"<{path}>", "exec", dont_inherit=True), vars(module))
