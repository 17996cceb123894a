"""The PyTorch recorder."""

from __future__ import annotations

import os

import torch

from .._core.recording import Recording
from .._core.settings import Settings
from . import compatibility
from .context import Context
from .functions import Functions
from .grad_mode import GradMode
from .leaves import Leaves
from .module_paths import ModulePaths
from .modules import Modules
from .ops import Ops
from .optimizers import Optimizers
from .queries import Queries
from .query_writer import QueryWriter
from .tensor_hooks import TensorHooks
from .transforms import Transforms
from .values import Values


def start(settings: Settings) -> Recording:
    recording = Recording(settings, "pytorch", f"torch {torch.__version__}")
    recording.frames.add_library(os.path.dirname(torch.__file__))
    recording.add("tape", persistent=True)

    context = Context(recording)
    values = Values(context)
    leaves = Leaves(context, values)
    ops = Ops(context, values, leaves)
    grad_mode = GradMode(context)
    paths = ModulePaths(context, values)
    modules = Modules(context, values, paths)
    functions = Functions(context, values, ops)
    optimizers = Optimizers(context, values, paths)
    writer = QueryWriter(context, values, paths, optimizers, grad_mode)
    queries = Queries(context, values, paths, optimizers, writer)
    hooks = TensorHooks(context, values)
    transforms = Transforms(context, values, queries)
    for part in (ops, leaves, grad_mode, paths, modules, functions, hooks, optimizers, queries, transforms):
        with recording.guard:
            part.install()
    with recording.guard:
        compatibility.install(context, values)
    with recording.guard:
        context.listen(ops.mode)
    return recording
