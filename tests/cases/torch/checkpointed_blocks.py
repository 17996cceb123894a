import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
stem, head = nn.Linear(4, 8), nn.Linear(8, 1)
blocks = nn.ModuleList(nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Dropout(0.1)) for _ in range(3))
opt = torch.optim.Adam([*stem.parameters(), *blocks.parameters(), *head.parameters()], lr=1e-2)
x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(3):
    h = stem(x)
    for block in blocks:
        h = h + checkpoint(block, h, use_reentrant=True)
    loss = F.mse_loss(head(h), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
