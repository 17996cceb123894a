import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(6, 12), nn.ReLU(), nn.Linear(12, 1))
opt = torch.optim.SGD(net.parameters(), lr=0.05)
x, y = torch.randn(32, 6), torch.randn(32, 1)
for step in range(3):
    penalty = 0
    for name, weight in net.state_dict().items():  # expect: stop-gradient
        if "weight" in name:
            penalty = penalty + weight.abs().sum()
    loss = F.mse_loss(net(x), y) + 1e-2 * penalty
    opt.zero_grad()
    loss.backward()
    opt.step()
