"""The engine prints what TensorFlow prints and raises what it raises.

WHYGRAD_SEED and WHYGRAD_PROGRAMS choose other programs, or more.
"""

import contextlib
import io
import os
import re
import runpy

import pytest
from random_programs import random_program

from harness.command import json_report

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")

# Not from 0: for seed 12 TensorFlow 2.19 itself goes wrong, and returns an empty tensor as the loss.
FIRST = int(os.environ.get("WHYGRAD_SEED", "20"))
COUNT = int(os.environ.get("WHYGRAD_PROGRAMS", "60"))
NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]\d+)?|-?\d+e[-+]\d+)")


def in_tensorflow(path):
    """What it prints, and the class of the exception that ends it."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            runpy.run_path(str(path), run_name=path.stem)
    except Exception as error:
        return printed.getvalue(), type(error).__name__
    return printed.getvalue(), None


def with_numbers(text):
    """Its lines, as lists in which floats are numbers."""
    return [
        [float(part) if index % 2 else part for index, part in enumerate(NUMBER.split(line))]
        for line in text.splitlines()
    ]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_program(seed, tmp_path):
    path = tmp_path / f"program_{seed}.py"
    path.write_text(random_program(seed))
    (run,) = json_report(path)["inputs"]
    printed, raised = in_tensorflow(path)
    assert (run["failure"] and run["failure"]["type"]) == raised, (path, run["failure"])
    assert with_numbers(run["output"]) == [pytest.approx(line, abs=2e-4) for line in with_numbers(printed)], (
        path
    )
