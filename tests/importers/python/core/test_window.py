import pytest
from whygrad._core.window import Window

from whygrad._core.stats import Health


def train(steps, health_at, optimizers=(0,)):
    """The steps that are recorded in full, and those that are kept."""
    window, full, kept = Window(3, lambda: 0), [], []
    for step in range(steps):
        full += [step] * window.full
        for optimizer in optimizers:
            kept += [step] * window.review(optimizer, {7: health_at(step)})
            window.optimizer_stepped(optimizer)
    assert window.step == steps
    return full, kept


def test_kept_steps_thin_out():
    full, kept = train(100_000, lambda step: Health.ALIVE)
    assert full == [0, 1, 2]
    assert len(kept) < 200
    assert kept[-1] > 90_000


def test_optimizers_that_take_turns_share_their_steps():
    assert train(10, lambda step: Health.ALIVE, optimizers=(0, 1))[0] == [0, 1, 2]


@pytest.mark.parametrize("trouble", [Health.NON_FINITE, Health.ZERO, Health.MISSING])
def test_trouble_is_kept_and_reopens_the_window(trouble):
    full, kept = train(6000, lambda step: Health.ALIVE if step < 5000 else trouble)
    assert full == [0, 1, 2, 5001, 5002]
    assert 5000 in kept


def test_a_flickering_gradient_costs_little_and_is_last_seen_alive():
    full, kept = train(100_001, lambda step: Health.MISSING if step % 2 else Health.ALIVE)
    assert len(full) < 20
    assert len(kept) < 400
    assert kept[-1] % 2 == 0
