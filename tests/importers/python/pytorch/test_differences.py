"""The finite-difference check that all recorders share, on NumPy functions."""

import contextlib
import types

import numpy as np
import pytest

import forking  # noqa: F401  # puts the recorder on the path
from whygrad._core.gradient_check import Input, check_gradient

POINTS = np.array([-2.0, -1.3, -0.7, -0.2, 0.0, 0.3, 0.6, 0.9, 1.1, 1.7, 2.4, 3.1])


def check(function, derivative):
    ones, results = np.ones_like(POINTS), []
    custom = types.SimpleNamespace(
        code=[],
        isolated=contextlib.nullcontext,
        epsilon=lambda: 2**-23,
        inputs=lambda: [Input(0, POINTS, derivative(POINTS), ones)],
        incoming=lambda: [ones],
        run=lambda replaced=(0, POINTS): [function(replaced[1])],
        moved=lambda elements, position, step: elements + step * (np.arange(len(elements)) == position),
    )
    check_gradient(types.SimpleNamespace(emit=results.append), 0, custom)
    return results[0]


def test_a_right_gradient_has_no_error_even_at_a_kink():
    assert check(np.sin, np.cos).error == 0
    assert check(np.abs, np.sign).error == 0


def test_a_gradient_of_half_the_size_is_wrong_by_half():
    result = check(np.square, lambda x: x)
    assert result.error == pytest.approx(0.5, abs=0.01)
    assert not result.flat_or_identity


@pytest.mark.parametrize("levels", [1, 1000])
def test_a_staircase_is_flat_however_fine(levels):
    result = check(lambda x: np.round(x * levels) / levels, np.ones_like)
    assert (result.flat_or_identity, result.multiple_of_incoming) == (True, 1)


def test_a_rectifier_is_not_flat():
    assert not check(lambda x: np.maximum(x, 0), np.ones_like).flat_or_identity


def test_a_function_that_is_not_repeatable_is_skipped():
    draws = np.random.default_rng(0)
    assert "another result" in check(lambda x: x * draws.random(), np.ones_like).skipped
