import math

import pytest
from whygrad._core.differences import Element, Slope, compare

POINTS = [-2.0, -1.3, -0.7, -0.2, 0.0, 0.3, 0.6, 0.9, 1.1, 1.7, 2.4, 3.1]


def check(function, derivative):
    def slope(position, step):
        return Slope((function(POINTS[position] + step) - function(POINTS[position])) / step, 1e-6)

    return compare([Element(n, x, derivative(x), 1.0) for n, x in enumerate(POINTS)], slope, 2**-23)


def test_a_right_gradient_has_no_error_even_at_a_kink():
    assert check(math.sin, math.cos)["error"] == 0
    assert check(abs, lambda x: (x > 0) - (x < 0))["error"] == 0


def test_a_gradient_of_half_the_size_is_wrong_by_half():
    result = check(lambda x: x * x, lambda x: x)
    assert result["error"] == pytest.approx(0.5, abs=0.01)
    assert not result["flat_or_identity"]


@pytest.mark.parametrize("levels", [1, 1000])
def test_a_staircase_is_flat_however_fine(levels):
    result = check(lambda x: round(x * levels) / levels, lambda x: 1.0)
    assert (result["flat_or_identity"], result["multiple_of_incoming"]) == (True, 1)


def test_a_rectifier_is_not_flat():
    assert not check(lambda x: max(x, 0), lambda x: 1.0)["flat_or_identity"]
