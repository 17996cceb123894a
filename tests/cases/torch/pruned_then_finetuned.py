import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
from torch.nn.utils import parametrizations, prune

net = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 3))
parametrizations.weight_norm(net[4])
opt = torch.optim.SGD(net.parameters(), lr=0.05, momentum=0.9)
x, y = torch.randn(32, 8), torch.randint(3, (32,))
for step in range(6):
    if step == 2:
        prune.global_unstructured([(net[0], "weight"), (net[2], "weight")], prune.L1Unstructured, amount=0.5)
    loss = F.cross_entropy(net(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
