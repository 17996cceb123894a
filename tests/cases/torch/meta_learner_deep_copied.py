import copy

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Linear(3, 1)
outer = torch.optim.Adam(model.parameters())
for task in range(3):
    learner = copy.deepcopy(model)  # expect: stateful-break
    inner = torch.optim.SGD(learner.parameters(), lr=0.1)
    x, y = torch.randn(8, 3), torch.randn(8, 1)
    F.mse_loss(learner(x[:4]), y[:4]).backward()
    inner.step()
    inner.zero_grad()
    outer.zero_grad()
    F.mse_loss(learner(x[4:]), y[4:]).backward()
    outer.step()
