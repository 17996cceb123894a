import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
x, y = torch.randn(16, 4), torch.randn(16, 1)
velocity = [torch.zeros_like(p) for p in model.parameters()]
for step in range(5):
    model.zero_grad()
    F.mse_loss(model(x), y).backward()
    for p, v in zip(model.parameters(), velocity):
        v.mul_(0.9).add_(p.grad)
        p.data -= 0.01 * v
