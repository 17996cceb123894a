# raises: RuntimeError
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 1)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
out = net(torch.randn(32, 4)).sigmoid()
bins = out // 0.25  # expect: unregistered-gradient
loss = F.mse_loss(bins, torch.ones(32, 1))
loss.backward()
opt.step()
