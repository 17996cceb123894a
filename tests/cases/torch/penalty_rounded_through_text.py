import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net, prior = nn.Linear(4, 2), nn.Parameter(torch.ones(2))
opt = torch.optim.Adam([*net.parameters(), prior])
for step in range(3):
    error = F.mse_loss(net(torch.randn(8, 4)), torch.ones(8, 2))
    print(f"error {error:.3f}")
    penalty = float(f"{prior.square().sum():.4f}")  # expect: left-framework
    loss = error + penalty
    opt.zero_grad()
    loss.backward()
    opt.step()
