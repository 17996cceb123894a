import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 1))
x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(5):
    F.mse_loss(model(x), y).backward()
    for p in model.parameters():
        p.data -= 0.01 * p.grad.data  # expect: stale-gradient
