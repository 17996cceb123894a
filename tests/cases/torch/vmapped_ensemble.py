import copy

import torch
from torch import nn

torch.manual_seed(0)
members = [nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1)) for _ in range(3)]
weights, buffers = torch.func.stack_module_state(members)
shell = copy.deepcopy(members[0]).to("meta")
opt = torch.optim.Adam(weights.values())


def predict(weights, buffers, x):
    return torch.func.functional_call(shell, (weights, buffers), (x,))


for step in range(3):
    x, y = torch.randn(16, 4), torch.randn(16, 1)
    loss = (torch.vmap(predict, in_dims=(0, 0, None))(weights, buffers, x) - y).square().mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
