"""Imports PyTorch for the programs that run in forks of this process."""

import textwrap

import torch
import torch._dynamo  # the first optimizer would import it, which takes seconds

from harness.forks import run

__all__ = ["program", "run"]

torch.set_num_threads(1)

PRELUDE = "import torch; import torch.nn.functional as F; from torch import nn; torch.manual_seed(0)"


def program(text):
    """Indented source, with the usual imports in place of its empty first line."""
    return PRELUDE + textwrap.dedent(text)
