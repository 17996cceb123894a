import numpy as np
import torch
from torch import nn

torch.manual_seed(0)
fc, out = nn.Linear(4, 3), nn.Linear(3, 1)
opt = torch.optim.SGD([*fc.parameters(), *out.parameters()], lr=0.1)
for step in range(3):
    h = fc(torch.randn(5, 4))
    table = np.zeros((5, 3), dtype=np.float32)
    for i in range(5):
        table[i] = h[i].detach()  # expect: left-framework
    loss = out(torch.from_numpy(table)).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
