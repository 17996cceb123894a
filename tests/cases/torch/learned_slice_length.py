import torch
from torch import nn

torch.manual_seed(0)
cutoff = nn.Parameter(torch.tensor(0.0))
net = nn.Linear(4, 1)
opt = torch.optim.Adam([cutoff, *net.parameters()])
x = torch.randn(16, 4)
for step in range(3):
    index = (cutoff.sigmoid() * 8).long()  # expect: integer-path
    loss = net(x)[:index].pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
