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
from .modules import Modules
from .ops import Ops
from .optimizers import Optimizers
from .queries import Queries
from .values import Values


def start(settings: Settings) -> Recording:
    recording = Recording(settings, "pytorch", f"torch {torch.__version__}")
    recording.frames.add_library(os.path.dirname(torch.__file__))
    recording.add("tape", persistent=True)

    context = Context(recording)
    values = Values(context)
    ops = Ops(context, values)
    grad_mode = GradMode(context)
    modules = Modules(context, values)
    functions = Functions(context, values, ops)
    optimizers = Optimizers(context, values, modules)
    queries = Queries(context, values, modules, optimizers, grad_mode)
    for part in (ops, grad_mode, modules, functions, optimizers, queries):
        with recording.guard:
            part.install()
    with recording.guard:
        compatibility.install(context, values)
    with recording.guard:
        context.listen(ops.mode)
    return recording
