"""Imports TensorFlow and Keras for the programs that run in forks of this process.

No op may run here: a fork does not inherit the threads that the first one starts.
"""

import os
import textwrap

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", KERAS_BACKEND="tensorflow")

import keras  # noqa: F401
import tensorflow  # noqa: F401

from harness import cases, command, forks

PRELUDE = "import keras, numpy as np, tensorflow as tf; keras.utils.set_random_seed(7)"


def labelled(text):
    """Indented source, with the usual imports in place of its empty first line."""
    return cases.Case("program", PRELUDE + textwrap.dedent(text))


def record(text, folder, **settings):
    """Runs it under the recorder and holds the report to its labels. Returns the outcome and the report."""
    case = labelled(text)
    outcome = forks.run(case.program(), folder, **settings)
    result = outcome.check()
    cases.assert_findings(case, result)
    cases.assert_ending(case, result)
    return outcome, result.report


def assert_unchanged(text, folder):
    """It prints the same with and without the recorder."""
    recorded, report = record(text, folder)
    plain = forks.run(labelled(text).program(), folder / "plain", recorded=False)
    assert plain.stdout, plain.stderr
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    return report


def unchecked(text, folder, **settings):
    """It runs to its end, nothing is found, and the run is not called healthy."""
    outcome = forks.run(labelled(text).program(), folder, **settings)
    done = command.whygrad("check", *outcome.traces, cwd=folder)
    assert (done.returncode, outcome.stderr) == (2, ""), done.stdout
    assert not outcome.records("failure")
    return outcome


def gaps(outcome):
    return " ".join(f"{gap['message']}; {gap['help']}" for gap in outcome.records("gap"))


def notices(report):
    return " ".join(notice["message"] for run in report["inputs"] for notice in run["notices"])
