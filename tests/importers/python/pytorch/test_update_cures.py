"""The edits for a gradient that does not become an update."""

import textwrap

import pytest

from forking import program, run
from harness.command import whygrad
from harness.fixes import first_fix, mended

SET_UP = """
net = nn.Linear(3, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.05)
scaler = torch.amp.GradScaler("cpu")
x, y = torch.randn(8, 3), torch.randn(8, 1)
"""
CLEAR, PASS, STEP = "opt.zero_grad()", "loss.backward()", "opt.step()"
SCALED, SCALED_STEP = "scaler.scale(loss).backward()", "scaler.step(opt)\nscaler.update()"
CLIP, UNSCALE = "nn.utils.clip_grad_norm_(net.parameters(), 1.0)", "scaler.unscale_(opt)"


def loop(*lines):
    body = "\n".join(["loss = F.mse_loss(net(x), y)", *lines])
    return program(SET_UP + "for index in range(8):\n" + textwrap.indent(body, "    ") + "\n")


def every_other(*lines):
    return "if index % 2 == 1:\n" + textwrap.indent("\n".join(lines), "    ")


@pytest.mark.parametrize(
    ("faulty", "right"),
    [
        ([PASS, STEP], [CLEAR, PASS, STEP]),
        (["opt.zero_grad", PASS, STEP], [CLEAR, PASS, STEP]),
        ([PASS, every_other(STEP)], [PASS, every_other(STEP, CLEAR)]),
        ([CLEAR, PASS, every_other(STEP)], [PASS, every_other(STEP, CLEAR)]),
        ([CLEAR, PASS, every_other(STEP, CLEAR)], [PASS, every_other(STEP, CLEAR)]),
        ([PASS, CLEAR, STEP], [CLEAR, PASS, STEP]),
        ([CLEAR, STEP, PASS], [CLEAR, PASS, STEP]),
        ([CLEAR, PASS, CLIP], [CLEAR, PASS, CLIP, STEP]),
        ([CLEAR, PASS, "opt.step"], [CLEAR, PASS, STEP]),
        ([CLEAR, STEP], [CLEAR, PASS, STEP]),
        ([CLEAR, SCALED, CLIP, SCALED_STEP], [CLEAR, SCALED, UNSCALE, CLIP, SCALED_STEP]),
        ([CLEAR, SCALED, CLIP, UNSCALE, SCALED_STEP], [CLEAR, SCALED, UNSCALE, CLIP, SCALED_STEP]),
        (
            [SCALED, CLIP, every_other(SCALED_STEP, CLEAR)],
            [SCALED, every_other(UNSCALE, CLIP, SCALED_STEP, CLEAR)],
        ),
        ([CLEAR, SCALED, STEP], [CLEAR, SCALED, SCALED_STEP]),
    ],
    ids=lambda lines: "; ".join(lines).replace("\n", " "),
)
def test_the_calls_of_a_loop_are_put_in_order(faulty, right, tmp_path):
    assert mended(loop(*faulty), tmp_path) == loop(*right)


def test_a_step_by_hand_clears_its_gradient(tmp_path):
    source = program("""
        w = torch.ones(2, requires_grad=True)
        for step in range(3):
            (w * w).sum().backward()
            with torch.no_grad():
                w -= 0.1 * w.grad
        """)
    assert mended(source, tmp_path) == source + "        w.grad = None\n"


def training(set_up, forward="net(x)"):
    steps = f"""
        for step in range(4):
            opt.zero_grad()
            {forward}.square().mean().backward()
            opt.step()
        """
    return program("\nx = torch.randn(8, 3)" + textwrap.dedent(set_up) + textwrap.dedent(steps))


@pytest.mark.parametrize(
    ("faulty", "right"),
    [
        ("self.rest = [nn.Linear(3, 3)]", "self.rest = nn.ModuleList([nn.Linear(3, 3)])"),
        (
            "self.rest = []; self.rest.append(nn.Linear(3, 3))",
            "self.rest = nn.ModuleList(); self.rest.append",
        ),
        ("rest = [nn.Linear(3, 3) for _ in range(1)]; self.rest = rest", "self.rest = nn.ModuleList(rest)"),
    ],
)
def test_layers_in_a_plain_list_are_registered(faulty, right, tmp_path):
    source = training(f"""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first = nn.Linear(3, 3)
                {faulty}
            def forward(self, x):
                return self.rest[0](self.first(x))
        net = Net()
        opt = torch.optim.SGD(net.parameters(), lr=0.1)
        """)
    assert right in mended(source, tmp_path)


@pytest.mark.parametrize(
    ("extra", "given", "right"),
    [
        ("nn.Linear(3, 3)", "net.parameters()", "[*net.parameters(), *extra.parameters()]"),
        ("nn.Linear(3, 3)", '[{"params": net.parameters()}]', '{"params": extra.parameters()}]'),
        ("nn.Parameter(torch.eye(3))", "[net.weight, net.bias]", "[net.weight, net.bias, extra]"),
        (
            "torch.eye(3); extra.requires_grad = True",
            "[net.weight, net.bias]",
            "[net.weight, net.bias, extra]",
        ),
    ],
)
def test_an_optimizer_gets_what_it_lacks(extra, given, right, tmp_path):
    set_up = f"\nnet = nn.Linear(3, 1)\nextra = {extra}\nopt = torch.optim.SGD({given}, lr=0.1)"
    forward = "net(extra(x))" if "Linear" in extra else "net(x @ extra)"
    assert right in mended(training(set_up, forward), tmp_path)


def test_a_bare_parameter_that_the_groups_miss_gets_a_group(tmp_path):
    source = training("""
        class Net(nn.Linear):
            def __init__(self):
                super().__init__(3, 1)
                self.gain = nn.Parameter(torch.ones(1))
            def forward(self, x):
                return self.gain * super().forward(x)
        net = Net()
        named = dict(net.named_parameters())
        opt = torch.optim.SGD([named["weight"]], lr=0.1)
        opt.add_param_group({"params": [named["bias"]]})
        """)
    assert 'opt.add_param_group({"params": [net.gain]})\n' in mended(source, tmp_path)


def test_an_optimizer_is_made_after_the_layer_that_replaces_another(tmp_path):
    made = "opt = torch.optim.SGD(net.parameters(), lr=0.1)\nplan = torch.optim.lr_scheduler.StepLR(opt, 9)\n"
    replaced = "net[1] = nn.Linear(3, 2)\n"
    net = "\nnet = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))\n"
    assert mended(training(net + made + replaced), tmp_path) == training(net + replaced + made)


def test_an_optimizer_of_another_model_gets_this_one(tmp_path):
    set_up = "\nold = nn.Linear(3, 1)\nnet = nn.Linear(3, 1)\nopt = torch.optim.SGD({}.parameters(), lr=0.1)"
    assert mended(training(set_up.format("old")), tmp_path) == training(set_up.format("net"))


@pytest.mark.parametrize(
    "set_up",
    [
        "net = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))\n"
        "opt = torch.optim.SGD(net[1].parameters(), lr=0.1)",
        "body = nn.Linear(3, 3)\nbody.eval()\nhead = nn.Linear(3, 1)\nnet = nn.Sequential(body, head)\n"
        "opt = torch.optim.SGD(head.parameters(), lr=0.1)",
    ],
    ids=["a part of the model", "only evaluated"],
)
def test_what_looks_left_out_on_purpose_stays_out(set_up, tmp_path):
    assert first_fix(training("\n" + set_up), tmp_path) is None


def test_a_suggestion_shows_no_string_or_comment_that_the_trace_leaves_out(tmp_path):
    source = training("""
        net = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))
        opt = torch.optim.SGD([{"params": net.parameters(), "owner": "s3cret!"}], lr=0.1)  # hunter2
        net[1] = nn.Linear(3, 2)
        """)
    outcome = run(source, tmp_path)
    fix = outcome.check().report["findings"][0]["fix"]
    assert fix["title"] and not fix["edits"]
    for form in ("text", "json", "sarif", "markdown"):
        report = whygrad("check", "--format", form, *outcome.traces, cwd=tmp_path).stdout
        assert "s3cret" not in report and "hunter2" not in report
        assert form in ("json", "sarif") or "+ opt = torch.optim.SGD" in report.replace("+opt", "+ opt")
