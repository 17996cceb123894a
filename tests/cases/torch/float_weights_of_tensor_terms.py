import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 2)
opt = torch.optim.Adam(net.parameters())
for step in range(3):
    out = net(torch.randn(8, 4))
    terms = [F.mse_loss(out, torch.ones(8, 2)), out.abs().mean()]
    weights = [1 / term.item() for term in terms]
    offset = 0.5 * step
    loss = sum((weight * term for weight, term in zip(weights, terms)), offset)
    print(f"{loss:.3f}", sum(weights))
    opt.zero_grad()
    loss.backward()
    opt.step()
