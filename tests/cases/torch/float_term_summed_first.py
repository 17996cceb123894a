import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.Adam(net.parameters())
for step in range(3):
    out = net(torch.randn(8, 4))
    size = out.abs().mean().item()  # expect: left-framework
    terms = [size, F.mse_loss(out, torch.ones(8, 2))]
    loss = sum(w * term for w, term in zip([0.1, 1.0], terms))
    opt.zero_grad()
    loss.backward()
    opt.step()
