import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(2, 12), nn.Tanh(), nn.Linear(12, 1))
opt = torch.optim.Adam(net.parameters(), lr=1e-2)
for step in range(3):
    x = torch.randn(16, 2, requires_grad=True)
    out = net(x)
    (slope,) = torch.autograd.grad(out.sum(), x, retain_graph=True)  # expect: outside-tape
    loss = F.mse_loss(out, torch.ones(16, 1)) + slope.pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
