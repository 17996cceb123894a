import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
encoder, head = nn.Linear(4, 8), nn.Linear(8, 1)
opt = torch.optim.Adam([*encoder.parameters(), *head.parameters()], lr=1e-2)
x, y = torch.randn(16, 4), torch.randn(16, 1)
cache = {}
for step in range(80):
    features = encoder(x).tanh()
    if step >= 30:
        features = cache.setdefault(step, features.detach())  # expect: stop-gradient
    loss = F.mse_loss(head(features), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
