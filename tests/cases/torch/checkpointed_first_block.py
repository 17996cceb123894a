import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
body, head = nn.Sequential(nn.Linear(4, 8), nn.GELU()), nn.Linear(8, 1)
opt = torch.optim.Adam([*body.parameters(), *head.parameters()], lr=1e-2)
x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(3):
    h = checkpoint(body, x, use_reentrant=True)  # expect: outside-tape
    loss = F.mse_loss(head(h), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
