import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3), nn.LayerNorm(3))
opt = torch.optim.Adam(net.parameters())
a, b, same = torch.randn(8, 4), torch.randn(8, 4), torch.randint(2, (8,))
for step in range(3):
    d = F.pairwise_distance(net(a), net(b))
    loss = (same * d**2 + (1 - same) * F.relu(3 - d) ** 2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
