"""The cures for cuts, on PyTorch's spellings. Each case is the diff of a training step."""

import textwrap

import pytest
import torch

from forking import run
from harness import counterparts
from harness.fixes import first_fix, with_edits

SETUP = """\
import math
import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
encoder, head = nn.Linear(3, 4), nn.Linear(4, 2)
optimizer = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.1)
x, y = torch.randn(5, 3), torch.randn(5, 2)
mixing, history, device = np.eye(4) * math.pi, [], "cpu"
"""
STEP = """
def step():
{}
for _ in range(3):
    loss = step()
    print(loss.item())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""

CURED = {
    "a copy that is told to require a gradient": """
        - h = encoder(x).clone().detach().requires_grad_(True)
        + h = encoder(x)
          return F.mse_loss(head(h), y)
    """,
    "a copy that is written into": """
          h = encoder(x).tanh()
        - masked = h.detach().clone()
        + masked = h.clone()
          masked[0] = 0
          return F.mse_loss(head(masked), y)
    """,
    "a loss that is told to require a gradient": """
        - out = head(encoder(x)).detach()
        + out = head(encoder(x))
          loss = F.mse_loss(out, y)
        - loss.requires_grad = True
          return loss
    """,
    "a helper whose other caller plots the result": """
          def features():
        -     return encoder(x).detach()
        +     return encoder(x)
          def plot():
        -     return np.asarray(features()[0])
        +     return np.asarray(features().detach()[0])
          return F.mse_loss(head(features()), y)
    """,
    "a masked weight that its layer reads": """
        - encoder.weight = nn.Parameter(encoder.weight * 0.5)
        - h = encoder(x)
        + h = torch.func.functional_call(encoder, {"weight": encoder.weight * 0.5}, (x,))
          return F.mse_loss(head(h), y)
    """,
    "data under a flag": """
          h = encoder(x)
        - if device == "cpu":
        -     h = h.data
          return F.mse_loss(head(h), y)
    """,
    "a stop in place": """
          h = encoder(x)
        - h.detach_()
          return F.mse_loss(head(h), y)
    """,
    "the old Variable": """
          h = encoder(x)
        - code = torch.autograd.Variable(h.data, requires_grad=True)
        - return F.mse_loss(head(code), y)
        + return F.mse_loss(head(h), y)
    """,
    "a stop that a log still needs": """
        - h = encoder(x).detach()
        - h.requires_grad = True
        - history.append(h)
        + h = encoder(x)
        + history.append(h.detach())
          return F.mse_loss(head(h), y)
    """,
    "an estimator with both stops": """
          z = encoder(x)
          q = z.clamp(-0.1, 0.1)
        - return F.mse_loss(head((q - z).detach() + z.detach()), y)
        + return F.mse_loss(head((q - z).detach() + z), y)
    """,
    "a loss in NumPy": """
          pred = head(encoder(x))
        - pred_np = pred.detach().cpu().numpy()
        - y_np = y.numpy()
        - error = np.mean((pred_np - y_np) ** 2)
        - history.append(error)
        - return torch.tensor(error, requires_grad=True)
        + error = torch.mean((pred - y) ** 2)
        + history.append(error.item())
        + return error
    """,
    "features in NumPy": """
          h = encoder(x)
        - h_np = h.detach().numpy()
        - scaled_np = (h_np - h_np.mean(axis=0)) / np.std(h_np, axis=0, keepdims=True)
        - scaled = torch.from_numpy(scaled_np).float().to(device)
        + scaled = (h - h.mean(dim=0)) / torch.std(h, dim=0, correction=0, keepdim=True)
          return F.mse_loss(head(scaled), y)
    """,
    "a detach on an earlier line": """
        - h = encoder(x).detach()
        - h = torch.Tensor(np.maximum(h.numpy() @ mixing, 0))
        + h = encoder(x)
        + h = torch.clamp(h @ h.new_tensor(mixing), min=0)
          return F.mse_loss(head(h), y)
    """,
    "a store through a mask": """
        - h = encoder(x).tanh().detach().numpy()
        - h[h < 0] = 0
        - h *= 2
        - return F.mse_loss(head(torch.tensor(h)), y)
        + h = encoder(x).tanh()
        + h = torch.where(h < 0, 0, h)
        + h = h * 2
        + return F.mse_loss(head(h), y)
    """,
    "terms as numbers": """
          h = encoder(x)
          fit, size = F.mse_loss(head(h), y), h.abs().mean()
        - loss = torch.tensor(fit.item() + 0.1 * size.item())
        - loss.requires_grad_()
        + loss = fit + 0.1 * size
          return loss
    """,
    "a list of numbers": """
          losses = []
          for row, wanted in zip(x, y):
        -     losses.append(F.mse_loss(head(encoder(row)), wanted).item())
        - history.append(losses)
        - return torch.tensor(np.mean(losses), requires_grad=True)
        +     losses.append(F.mse_loss(head(encoder(row)), wanted))
        + history.append([value.item() for value in losses])
        + return torch.mean(torch.stack(losses))
    """,
    "a matrix of tensors": """
          angle = encoder(x).mean()
          c, s = angle.cos(), angle.sin()
        - turn = torch.tensor([[c, -s], [s, 1], [0, 1]])
        + turn = torch.stack([torch.stack([c, -s]), torch.stack([s, c.new_tensor(1)]), c.new_tensor([0, 1])])
          return F.mse_loss(x @ turn + head.weight.mean() + head.bias, y)
    """,
    "tensors of one element": """
          parts = [encoder(row)[:1] for row in x[:4]]
        - return F.mse_loss(head(torch.FloatTensor(parts)), y[0])
        + return F.mse_loss(head(torch.cat(parts)), y[0])
    """,
    "a penalty through math": """
          fit = F.mse_loss(head(encoder(x)), y)
        - size = sum(p.pow(2).sum().item() for p in head.parameters())
        - print(f"{size:.2f}", end=" ")
        - return fit + 0.1 * math.sqrt(size)
        + size = sum(p.pow(2).sum() for p in head.parameters())
        + print(f"{size:.2f}", end=" ")
        + return fit + 0.1 * torch.sqrt(size)
    """,
    "a helper that also serves the log": """
          def to_numpy(tensor):
              return tensor.detach().cpu().numpy()
          h = encoder(x)
          history.append(to_numpy(h))
        - h = torch.as_tensor(np.tanh(to_numpy(h)), dtype=torch.float32, device=device)
        + h = torch.tanh(h)
          return F.mse_loss(head(h), y)
    """,
    "a helper in NumPy": """
          def cosine(a, b):
        -     return np.dot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))
        +     return a @ b / (torch.linalg.norm(a) * torch.linalg.norm(b))
          h = encoder(x)
        - return F.mse_loss(head(h), y) + cosine(h[0].detach().numpy(), h[1].detach().numpy())
        + return F.mse_loss(head(h), y) + cosine(h[0], h[1])
    """,
    "one of two results": """
          def penalty(h):
        -     return h.abs().mean().item(), h.max().item()
        +     return h.abs().mean(), h.max().item()
          h = encoder(x)
          size, peak = penalty(h)
        - history.append((size, peak))
        + history.append((size.item(), peak))
          return F.mse_loss(head(h), y) + size
    """,
    "a dict of terms": """
          h = encoder(x)
        - terms = {"fit": F.mse_loss(head(h), y), "size": float(h.abs().mean())}
        + terms = {"fit": F.mse_loss(head(h), y), "size": h.abs().mean()}
          return sum(terms.values())
    """,
    "a list from tolist": """
        - rows = encoder(x).tolist()
        + rows = encoder(x)
        - return F.mse_loss(head(torch.tensor(rows)), y)
        + return F.mse_loss(head(rows), y)
    """,
    "a constructor around a tensor": """
        - return F.mse_loss(head(torch.tensor(encoder(x), dtype=torch.float32)), y)
        + return F.mse_loss(head(encoder(x)), y)
    """,
    "a new parameter": """
        - h = nn.Parameter(encoder(x))
        + h = encoder(x)
          return F.mse_loss(head(h), y)
    """,
    "weights that are written into a layer": """
          layer = nn.Linear(3, 2).requires_grad_(False)
          weight = head(encoder(x[:3])).T
        - layer.weight.data = weight
        - return F.mse_loss(layer(x), y)
        + return F.mse_loss(torch.func.functional_call(layer, {"weight": weight}, (x,)), y)
    """,
    "an output that is marked": """
          class Peak(torch.autograd.Function):
              @staticmethod
              def forward(ctx, h):
                  values, where = h.clone(), h.argmax()
        -         ctx.mark_non_differentiable(values, where)
        +         ctx.mark_non_differentiable(where)
                  return values, where
              @staticmethod
              def backward(ctx, grad, _):
                  return grad
          return F.mse_loss(head(Peak.apply(encoder(x))[0]), y)
    """,
    "a penalty on the state": """
        - size = sum(weight.abs().sum() for weight in head.state_dict().values())
        + size = sum(weight.abs().sum() for weight in head.parameters())
          return F.mse_loss(head(encoder(x)), y) + size
    """,
    "a weight that is wrapped again": """
        - head.weight = nn.Parameter(F.normalize(head.weight))
        - return F.mse_loss(F.linear(encoder(x), head.weight, head.bias), y)
        + weight = F.normalize(head.weight)
        + return F.mse_loss(F.linear(encoder(x), weight, head.bias), y)
    """,
    "a cast and back": """
        - h = (encoder(x) * 8).long().float()
        + h = encoder(x) * 8
        + h = h + (h.trunc() - h).detach()
          return F.mse_loss(head(h), y)
    """,
    "a threshold": """
          h = encoder(x)
        - return F.mse_loss(head((h > 0).float()), y)
        + soft = torch.sigmoid(h)
        + return F.mse_loss(head(soft + ((h > 0).float() - soft).detach()), y)
    """,
    "a one-hot choice": """
          p = encoder(x).softmax(-1)
        - gate = F.one_hot(p.argmax(-1), 4).float()
        + gate = p + (F.one_hot(p.argmax(-1), 4).float() - p).detach()
          return F.mse_loss(head(gate), y)
    """,
    "a number that fills a tensor": """
        - start = torch.full((5, 4), encoder(x).mean().item())
        + start = torch.broadcast_to(encoder(x).mean(), (5, 4))
          return F.mse_loss(head(start), y)
    """,
    "numbers that are stored in a tensor": """
          h, sums = encoder(x), torch.zeros(5, 4)
          for i in range(5):
        -     sums[i, 0] = h[i].sum().item()
        +     sums[i, 0] = h[i].sum()
          return F.mse_loss(head(sums), y)
    """,
    "an array that is filled in a loop": """
        - h, rows = encoder(x), np.zeros((5, 4))
        + h, rows = encoder(x), torch.zeros((5, 4))
          for i in range(5):
        -     rows[i] = h[i].detach()
        - return F.mse_loss(head(torch.from_numpy(rows / rows.size).float()), y)
        +     rows[i] = h[i]
        + return F.mse_loss(head(rows / rows.numel()), y)
    """,
    "a weighted average": """
          h = encoder(x)
          a, w = head(h).square(), np.ones((5, 2))
        - return torch.tensor(np.average(a.detach().numpy(), weights=w), requires_grad=True)
        + return torch.sum(a * a.new_tensor(w)) / torch.sum(a.new_tensor(w))
    """,
    "a helper whose other caller needs the stop": """
          def encode(rows):
        -     return encoder(rows).detach()
        - history.append(encode(x[:1]).numpy())
        +     return encoder(rows)
        + history.append(encode(x[:1]).detach().numpy())
          return F.mse_loss(head(encode(x)), y)
    """,
}

LEFT_ALONE = {
    "a function with no counterpart": """
        h = np.sinc(encoder(x).detach().numpy())
        return F.mse_loss(head(torch.tensor(h)), y)
    """,
    "a helper that others call with arrays": """
        def squash(a):
            return np.tanh(a)
        history.append(squash(mixing))
        return F.mse_loss(head(torch.tensor(squash(encoder(x).detach().numpy()))), y)
    """,
}


def program(body, without=None):
    lines = textwrap.dedent(body).strip("\n").rstrip().splitlines()
    kept = [line[2:] for line in lines if line[0] != without] if without else lines
    return SETUP + STEP.format(textwrap.indent("\n".join(kept), "    "))


def first_loss(outcome):
    return float(outcome.stdout.splitlines()[0].split()[-1])


@pytest.mark.parametrize("name", CURED)
def test_the_cut_is_mended_and_the_first_loss_stays(name, tmp_path):
    faulty = program(CURED[name], without="+")
    before = run(faulty, tmp_path / "faulty")
    fixes = [finding["fix"] for finding in before.check().report["findings"] if finding["fix"]]
    assert fixes
    fixed = with_edits(faulty, fixes[0]["edits"])
    assert fixed == program(CURED[name], without="-")
    after = run(fixed, tmp_path / "fixed")
    assert not after.check().alarms()
    assert first_loss(after) == pytest.approx(first_loss(before), rel=1e-5)


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_no_edit_is_proposed(name, tmp_path):
    assert first_fix(program(LEFT_ALONE[name]), tmp_path) is None


def test_each_counterpart_computes_what_numpy_does():
    assert counterparts.differences("pytorch", {"torch": torch}, torch.tensor) == []
