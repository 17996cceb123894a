# raises: RuntimeError
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
gate = nn.Linear(4, 6)
opt = torch.optim.SGD(gate.parameters(), lr=0.1)
x, y = torch.randn(8, 4), torch.rand(8, 6)
for step in range(3):
    opened = torch.sigmoid(gate(x))
    first = opened[:, :2]
    first.mul_(0.5)  # expect: modified-in-place
    loss = F.mse_loss(opened, y)
    opt.zero_grad()
    loss.backward()
    opt.step()
