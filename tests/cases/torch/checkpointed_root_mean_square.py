import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
stem, mix, head = nn.Linear(4, 8), nn.Linear(8, 8), nn.Linear(8, 1)
opt = torch.optim.SGD([*stem.parameters(), *mix.parameters(), *head.parameters()], lr=1e-2)


def block(h):
    h = mix(h)
    spread = (h - h.max(1, keepdim=True).values).pow(2)
    return spread.sqrt()  # expect: non-finite-gradient


x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(2):
    loss = F.mse_loss(head(checkpoint(block, stem(x), use_reentrant=True)), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
