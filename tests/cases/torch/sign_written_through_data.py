import torch
from torch import nn

torch.manual_seed(0)
fc, out = nn.Linear(4, 8), nn.Linear(8, 1)
opt = torch.optim.SGD([*fc.parameters(), *out.parameters()], lr=0.1)
for step in range(3):
    h = fc(torch.randn(16, 4))
    h.data = h.data.sign()
    g = h * 2
    g.data.clamp_(-1, 1)
    with torch.no_grad():
        g += 0.1
    loss = out(g).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
