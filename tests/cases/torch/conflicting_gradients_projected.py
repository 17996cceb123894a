import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
trunk, heads = nn.Linear(5, 8), nn.ModuleList([nn.Linear(8, 1), nn.Linear(8, 1)])
parameters = [*trunk.parameters(), *heads.parameters()]
opt = torch.optim.SGD(parameters, lr=0.05)


def flat_gradient(loss):
    parts = torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
    return torch.cat([(torch.zeros_like(p) if g is None else g).flatten() for p, g in zip(parameters, parts)])


for step in range(4):
    hidden = trunk(torch.randn(16, 5)).tanh()
    first, second = (flat_gradient(F.mse_loss(head(hidden), torch.randn(16, 1))) for head in heads)
    if first @ second < 0:
        first = first - first @ second / second.square().sum() * second
    for p, piece in zip(parameters, (first + second).split([p.numel() for p in parameters])):
        p.grad = piece.view_as(p)
    opt.step()
