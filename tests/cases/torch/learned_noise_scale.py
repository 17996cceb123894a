import math
import torch
from torch import nn

torch.manual_seed(0)
log_sigma = nn.Parameter(torch.zeros(()))
model = nn.Linear(4, 1)
opt = torch.optim.Adam([log_sigma, *model.parameters()])
for step in range(3):
    sigma = math.exp(log_sigma)  # expect: left-framework
    loss = model(torch.randn(8, 4)).pow(2).mean() / sigma**2 + math.log(sigma)
    opt.zero_grad()
    loss.backward()
    opt.step()
