import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.Adam(net.parameters())
def size(out):
    return out.abs().mean().item()  # expect: left-framework
def fit(out):
    return out.square().mean()
for step in range(3):
    out = net(torch.randn(8, 4))
    loss = sum(0.5 * f(out) for f in (fit, size))
    opt.zero_grad()
    loss.backward()
    opt.step()
