import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.Adam(net.parameters())
weights = {"fit": 1.0, "size": 0.1}
for step in range(3):
    out = net(torch.randn(8, 4))
    terms = {"fit": F.mse_loss(out, torch.ones(8, 2))}
    terms["size"] = out.abs().mean().item()  # expect: left-framework
    loss = sum(weights[name] * term for name, term in terms.items())
    opt.zero_grad()
    loss.backward()
    opt.step()
