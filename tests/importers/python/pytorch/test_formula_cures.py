"""The edits that mend a formula or a loss, in PyTorch's spellings. Each must leave the program healthy."""

import textwrap

import pytest

from forking import program, run
from harness.fixes import first_fix, mended, with_edits

# The first row of `h` is 0. `z` has three logits for each example, and `s` one.
LOSS = textwrap.dedent("""\
    torch.manual_seed(0)
    x = torch.randn(8, 4) * (torch.arange(8) > 0)[:, None]
    ids, y = torch.arange(8) % 3, x.sum(1)
    hot, bits = F.one_hot(ids).float(), (y > 0).float()
    layer = nn.Linear(4, 4, bias=False)
    h = layer(x)
    z, s = h[:, :3], h[:, 3:]
    {}
    (loss.mean() + layer.weight.square().mean()).backward()
    """)

MODEL = program("""
    x, ids = torch.randn(8, 4), torch.arange(8) % 3
    hot = F.one_hot(ids).float()
    {}
    loss.backward()
    """)
NET = textwrap.dedent("""\
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.last = nn.Linear(4, 3){}
        def forward(self, x):
            {}
    model = Net()
    """)
SOFTMAX_NET = NET.format("\n        self.softmax = nn.Softmax(dim=1)", "return self.softmax(self.last(x))")
SIGMOID_NET = NET.format("", "x = self.last(x)\n        x = x.sigmoid()\n        return x")
STACK = "model = nn.Sequential(nn.Linear(4, 3){})\n"
CONFIDENCE = "\nconfidence = lambda: model(x).max(1).values"
ORDERED = (
    "import collections\nmodel = nn.Sequential(collections.OrderedDict([('last', nn.Linear(4, 3)){}]))\n"
)
GAPS = "y[1] = float('nan')\nseen = ~y.isnan()\n"


FORMULAS = [
    ("loss = (h.pow(2)\n    .sum(1)\n    .sqrt())", "loss = ((h.pow(2)\n    .sum(1) + 1e-12)\n    .sqrt())"),
    ("loss = (1 - h.cos() ** 2).sqrt()", "loss = (1 - h.cos() ** 2).clamp(min=1e-12).sqrt()"),
    ("loss = h.square().clamp(min=0) ** 0.5", "loss = h.square().clamp(min=1e-12) ** 0.5"),
    ("loss = h.cos().acos()", "loss = h.cos().clamp(-1 + 1e-6, 1 - 1e-6).acos()"),
    ("loss = h / h.norm(dim=1, keepdim=True)", "loss = F.normalize(h, dim=1)"),
    ("loss = h / h.std(1, keepdim=True)", "loss = h / (h.std(1, keepdim=True) + 1e-8)"),
    ("loss = h.sum(1) / (x != 0).sum(1)", "loss = h.sum(1) / (x != 0).sum(1).clamp(min=1)"),
    ("loss = hot * (900 * z).softmax(1).log()", "loss = hot * F.log_softmax(900 * z, dim=1)"),
    ("loss = torch.log(torch.exp(900 * z).sum(1))", "loss = torch.logsumexp(900 * z, dim=1)"),
    (
        "loss = torch.where(h <= 0, 0.0, h.log())",
        "loss = torch.where(h <= 0, 0.0, torch.where(h <= 0, 1.0, h).log())",
    ),
    (
        "loss = h.sqrt().masked_fill(h <= 0, 0)",
        "loss = torch.where(h <= 0, 1.0, h).sqrt().masked_fill(h <= 0, 0)",
    ),
    (
        GAPS + "loss = F.mse_loss(s[:, 0], y, reduction='none')[seen]",
        GAPS + "loss = F.mse_loss(s[:, 0], y.nan_to_num(), reduction='none')[seen]",
    ),
    (
        "loss = h.masked_fill(x == 0, float('-inf')).softmax(1) * x",
        "loss = h.masked_fill(x == 0, -1e9).softmax(1) * x",
    ),
    (
        "loss = F.cross_entropy(z[y > 99], ids[y > 99])",
        "loss = F.cross_entropy(z[y > 99], ids[y > 99], reduction='sum') / max(ids[y > 99].numel(), 1)",
    ),
    (
        "loss = F.kl_div(z.log_softmax(1), hot.log_softmax(1), reduction='batchmean')",
        "loss = F.kl_div(z.log_softmax(1), hot.log_softmax(1), reduction='batchmean', log_target=True)",
    ),
    ("loss = nn.L1Loss()(s, y)", "loss = nn.L1Loss()(s.squeeze(-1), y)"),
    ("loss = F.mse_loss(target=y[:, None], input=s[:, 0])", "loss = F.mse_loss(target=y, input=s[:, 0])"),
    ("loss = (z[:, ids] - y) ** 2", "loss = (z.gather(1, ids.unsqueeze(1)).squeeze(1) - y) ** 2"),
    (
        "goal = y + 0.9 * s.detach() * (1 - bits)\nloss = F.mse_loss(z[:, 0], goal)",
        "goal = y + 0.9 * s.detach().squeeze(-1) * (1 - bits)\nloss = F.mse_loss(z[:, 0], goal)",
    ),
    (
        "policy = torch.distributions.Categorical(logits=z)\nloss = -policy.log_prob(ids[:, None]) * y",
        "policy = torch.distributions.Categorical(logits=z)\nloss = -policy.log_prob(ids) * y",
    ),
    ("loss = F.nll_loss(z, ids)", "loss = F.cross_entropy(z, ids)"),
    ("loss = F.nll_loss(F.softmax(z, dim=1), ids)", "loss = F.nll_loss(F.log_softmax(z, dim=1), ids)"),
    ("loss = F.nll_loss(z.log_softmax(0), ids)", "loss = F.nll_loss(z.log_softmax(-1), ids)"),
    (
        "loss = F.kl_div(z, hot, reduction='sum')",
        "loss = F.kl_div(F.log_softmax(z, dim=-1), hot, reduction='sum')",
    ),
    (
        "one = nn.Linear(4, 1)(h).squeeze(1)\nloss = F.cross_entropy(one, bits)",
        "one = nn.Linear(4, 1)(h).squeeze(1)\nloss = F.binary_cross_entropy_with_logits(one, bits)",
    ),
    ("loss = h.log()[h > 0]", "loss = torch.where(h > 0, h, 1.0).log()[h > 0]"),
    ("loss = F.cross_entropy(hot, z)", "loss = F.cross_entropy(z, hot)"),
]


def program_of(bodies):
    """One recording holds them all, each with a layer of its own."""
    return program("\n" + "".join(LOSS.format(body) for body in bodies))


def test_each_formula_is_mended(tmp_path):
    source = program_of(before for before, _ in FORMULAS)
    fixes = [finding["fix"] for finding in run(source, tmp_path / "before").check().report["findings"]]
    edits = [edit for fix in fixes if fix for edit in fix["edits"]]
    source = with_edits(
        source, sorted(edits, key=lambda edit: (edit["location"]["line"], edit["location"]["column"]))
    )
    assert source == program_of(after for _, after in FORMULAS)
    assert not run(source, tmp_path / "after").check().alarms()


@pytest.mark.parametrize(
    "body",
    [
        GAPS + "loss = (s[:, 0] - y).square().nanmean()",
        "loss = F.cross_entropy(z, torch.full_like(ids, -100))",
    ],
)
def test_what_only_the_author_can_mend_gets_no_edit(body, tmp_path):
    assert first_fix(program_of([body]), tmp_path) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            STACK.format(", nn.Softmax(1)") + "probs = model(x)\nloss = F.cross_entropy(probs, ids)",
            STACK.format("") + "logits = model(x)\nloss = F.cross_entropy(logits, ids)",
        ),
        (
            ORDERED.format(", ('top', nn.Softmax(1))") + "loss = F.cross_entropy(model(x), ids)",
            ORDERED.format("") + "loss = F.cross_entropy(model(x), ids)",
        ),
        (
            STACK.format(", nn.Softmax(1)") + "loss = nn.NLLLoss()(model(x), ids)",
            STACK.format(", nn.LogSoftmax(dim=1)") + "loss = nn.NLLLoss()(model(x), ids)",
        ),
        (
            SOFTMAX_NET
            + "out = model(x)\n_, best = torch.max(out.data, 1)\nloss = F.cross_entropy(out, ids)",
            NET.format("", "return self.last(x)")
            + "out = model(x)\n_, best = torch.max(out.data, 1)\nloss = F.cross_entropy(out, ids)",
        ),
        (
            SOFTMAX_NET + "loss = F.cross_entropy(model(x), ids)" + CONFIDENCE,
            SOFTMAX_NET + "loss = F.cross_entropy(torch.log(model(x) + 1e-12), ids)" + CONFIDENCE,
        ),
        (
            SIGMOID_NET + "cost = nn.BCEWithLogitsLoss()\nloss = cost(model(x), hot)",
            NET.format("", "x = self.last(x)\n        return x")
            + "cost = nn.BCEWithLogitsLoss()\nloss = cost(model(x), hot)",
        ),
        (
            SIGMOID_NET
            + "cost = nn.BCEWithLogitsLoss()\nloss = cost(model(x), hot)\nyes = lambda: model(x) > 0.5",
            SIGMOID_NET + "cost = nn.BCELoss()\nloss = cost(model(x), hot)\nyes = lambda: model(x) > 0.5",
        ),
    ],
)
def test_a_model_loses_its_activation_unless_other_code_needs_it(before, after, tmp_path):
    assert mended(MODEL.format(before), tmp_path) == MODEL.format(after)


@pytest.mark.parametrize(
    "model",
    [
        NET.format("", "return self.last(x).softmax(1)\n    def proba(self, x):\n        return self(x)"),
        SOFTMAX_NET + "def scores(net):\n    return net(x)[:, 1]\nreport = lambda: scores(model)\n",
    ],
    ids=["self", "a parameter"],
)
def test_a_model_keeps_its_softmax_for_a_caller_that_has_another_name_for_it(model, tmp_path):
    source = MODEL.format(model + "loss = F.cross_entropy(model(x), ids)")
    assert mended(source, tmp_path) == source.replace("(model(x), ids)", "(torch.log(model(x) + 1e-12), ids)")


def test_a_validation_loss_changes_with_the_training_loss(tmp_path):
    source = MODEL.format(
        STACK.format("")
        + 'test = lambda: F.nll_loss(model(x), ids, reduction="sum")\nloss = F.nll_loss(model(x), ids)'
    )
    assert mended(source, tmp_path) == source.replace("nll_loss", "cross_entropy")


def test_a_loss_that_also_scores_another_network_keeps_its_class(tmp_path):
    source = MODEL.format(
        SIGMOID_NET + "other, cost = nn.Linear(4, 3), nn.BCEWithLogitsLoss()\nloss = cost(model(x), hot)\n"
        "yes = lambda: model(x) > 0.5\nlater = lambda: cost(other(x), hot)"
    )
    assert first_fix(source, tmp_path) is None


def test_a_count_that_is_zero_in_a_watched_step_is_kept_at_one(tmp_path):
    source = program("""
        model = nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for step in range(46):
            mask = (torch.arange(8) < (0 if step == 44 else 4)).float()
            loss = (model(torch.randn(8, 4))[:, 0].square() * mask).sum() / mask.sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        """)
    assert mended(source, tmp_path) == source.replace("mask.sum()", "mask.sum().clamp(min=1)")
