import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
encoder = nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 4))
head = nn.Linear(4, 3)
opt = torch.optim.Adam([*encoder.parameters(), *head.parameters()])
for step in range(3):
    features = encoder(torch.randn(16, 1, 6))
    unit = F.normalize(features)  # expect: zero-gradient
    loss = F.cross_entropy(head(unit[:, 0]), torch.randint(3, (16,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
