import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 4)
opt = torch.optim.Adam(net.parameters())


def compute(out, y):
    fit = F.mse_loss(out, y)
    return {"loss": fit, "mae": (out - y).abs().mean().item(), "floor": 0.25}


for step in range(3):
    result = compute(net(torch.randn(8, 4)), torch.randn(8, 4))
    loss = result["loss"] + result["floor"]
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(result["mae"])
