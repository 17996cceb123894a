"""Whether an optimizer step is given a gradient that an earlier one has used."""

import pytest

from forking import program, run


@pytest.mark.parametrize(
    ("clearing", "stale"),
    [("", True), ("opt.zero_grad()", False), ("opt.zero_grad(False)", False), ("w.grad.data.zero_()", False)],
)
def test_a_gradient_is_stale_until_it_is_cleared(clearing, stale, tmp_path):
    source = program(f"""
        w = torch.ones(2, requires_grad=True)
        opt = torch.optim.SGD([w], lr=0.1)
        for step in range(2):
            w.sum().backward()
            w.sum().backward()
            nn.utils.clip_grad_norm_([w], 0.5)
            opt.step()
            {clearing}
        """)
    held = [step["variables"][0] for step in run(source, tmp_path).records("optimizer_step")]
    assert [each.get("stale", False) for each in held] == [False, stale]
    assert held[0]["gradient"][-1] == pytest.approx(0.5)


def test_a_gradient_that_is_overwritten_or_handed_out_again_is_not_stale(tmp_path):
    source = program("""
        w, bucket = torch.ones(2, requires_grad=True), torch.zeros(2)
        opt = torch.optim.SGD([w], lr=0.1)
        w.register_post_accumulate_grad_hook(lambda w: setattr(w, "grad", bucket.copy_(w.grad)))
        for step in range(2):
            opt.zero_grad()
            w.sum().backward()
            opt.step()
        w.grad.data.copy_(*torch.autograd.grad(w.prod(), w))
        opt.step()
        opt.step()
        """)
    steps = run(source, tmp_path).records("optimizer_step")
    assert [step["variables"][0].get("stale", False) for step in steps] == [False, False, False, True]


def test_a_large_gradient_that_a_step_by_hand_never_clears_is_stale(tmp_path):
    source = program("""
        w = torch.randn(400, 300, requires_grad=True)
        for step in range(3):
            (w - 1).square().mean().backward()
            with torch.no_grad():
                w -= 0.1 * w.grad
        """)
    assert run(source, tmp_path).check().alarms() == {("stale-gradient", 6)}
