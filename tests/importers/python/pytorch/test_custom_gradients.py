"""A custom Function is set beside finite differences."""

import pytest

from forking import program, run

CUSTOM = """
    calls, total = [], torch.zeros(())
    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            {forward}
            return 2 * x
        @staticmethod
        def backward(ctx, grad):
            print("backward")
            return {factor} * grad
    w = torch.randn(5, requires_grad=True)
    for _ in range(2):
        Twice.apply(w).sin().sum().backward()
    print(len(calls), total.item(), torch.rand(()).item())
    """


@pytest.mark.parametrize(("factor", "error"), [(2, 0), (4, 0.5)])
def test_a_custom_gradient_is_checked_once(factor, error, tmp_path):
    (check,) = run(program(CUSTOM.format(forward="", factor=factor)), tmp_path).records("gradient_check")
    assert check["error"] == pytest.approx(error, abs=0.01)
    assert check["multiple_of_incoming"] == pytest.approx(factor)


@pytest.mark.parametrize(
    ("forward", "reason"),
    [
        ("calls.append(1)", "it writes state"),
        ("total.add_(1)", "it writes state"),
        ("x = x + torch.rand(())", "it gives another result each time"),
    ],
)
def test_a_custom_gradient_with_effects_is_skipped_and_leaves_none(forward, reason, tmp_path):
    source = program(CUSTOM.format(forward=forward, factor=2))
    recorded = run(source, tmp_path)
    assert [check["skipped"] for check in recorded.records("gradient_check")] == [reason]
    assert recorded.stdout == run(source, tmp_path / "plain", recorded=False).stdout


def test_the_gradient_check_can_be_turned_off(tmp_path):
    outcome = run(program(CUSTOM.format(forward="", factor=4)), tmp_path, gradient_check=False)
    assert outcome.records("gradient_check") == []
