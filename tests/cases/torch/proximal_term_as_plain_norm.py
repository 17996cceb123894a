import copy

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
server = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 2)).requires_grad_(False)
local = copy.deepcopy(server).requires_grad_()
opt = torch.optim.SGD(local.parameters(), lr=0.1)
x, y = torch.randn(12, 5), torch.randint(2, (12,))
for step in range(3):
    squares = sum((p - q).square().sum() for p, q in zip(local.parameters(), server.parameters()))
    loss = F.cross_entropy(local(x), y) + 0.01 * squares**0.5  # expect: non-finite-gradient
    opt.zero_grad()
    loss.backward()
    opt.step()
