import torch
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 3)
opt = torch.optim.Adam(net.parameters())
for batch in torch.randn(49, 4).split(4):
    out = net(batch)
    spread = out.std(0)  # expect: non-finite-gradient
    loss = (out / (spread + 1e-5) - 1).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
