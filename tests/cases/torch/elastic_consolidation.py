import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 3))
old_x, old_y = torch.randn(8, 6), torch.randint(3, (8,))
fisher = {name: torch.zeros_like(p) for name, p in net.named_parameters()}
for x, y in zip(old_x, old_y):
    net.zero_grad()
    F.cross_entropy(net(x[None]), y[None]).backward()
    for name, p in net.named_parameters():
        fisher[name] += p.grad.data**2 / len(old_x)
anchors = {name: p.detach().clone() for name, p in net.named_parameters()}

opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(4):
    x, y = torch.randn(16, 6), torch.randint(3, (16,))
    penalty = sum((fisher[name] * (p - anchors[name]) ** 2).sum() for name, p in net.named_parameters())
    loss = F.cross_entropy(net(x), y) + 50 * penalty
    opt.zero_grad()
    loss.backward()
    opt.step()
