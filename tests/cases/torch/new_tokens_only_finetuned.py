import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
embed, body = nn.Embedding(12, 8), nn.Linear(8, 3)
body.requires_grad_(False)
is_new = (torch.arange(12) >= 10)[:, None]
embed.weight.register_hook(lambda gradient: gradient * is_new)
opt = torch.optim.Adam(embed.parameters())
for step in range(6):
    tokens = torch.randint(12 if step % 3 == 1 else 10, (16, 4))
    loss = F.cross_entropy(body(embed(tokens).mean(1)), tokens[:, 0] % 3)
    opt.zero_grad()
    loss.backward()
    opt.step()
