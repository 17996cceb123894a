"""Trains for 140 steps with the change that the argument names."""

import sys

import torch
from torch import nn

change = sys.argv[1]
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
if change == "cut":
    model[1].register_forward_hook(lambda _, inputs, output: output.detach() if step >= 131 else output)
optimizer = torch.optim.SGD((model[2] if change == "left_out" else model).parameters(), lr=1e-4)
for step in range(140):
    if change == "frozen" and step == 100:
        model[0].requires_grad_(False)
    x = torch.randn(8, 3) * (torch.nan if change == "nan" and step == 131 else 1.0)
    if change != "uncleared":
        model.zero_grad()
    loss = (model(x) - 9).square().mean()
    loss.backward()
    if change != "unstepped":
        optimizer.step()
