import numpy as np
import torch
from torch import nn

torch.manual_seed(0)
first, second = nn.Linear(4, 4), nn.Linear(4, 1)
opt = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=0.1)
for step in range(3):
    hidden = first(torch.randn(8, 4))
    array = np.sort(hidden.data.cpu().numpy(), axis=1)  # expect: left-framework
    ordered = torch.FloatTensor(array).to("cpu")
    loss = second(ordered).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
