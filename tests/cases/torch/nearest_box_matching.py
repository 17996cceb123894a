import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 6)
opt = torch.optim.Adam(net.parameters())
for step in range(3):
    boxes, wanted = net(torch.randn(4)).view(3, 2), torch.randn(3, 2)
    cost = torch.cdist(boxes, wanted).detach().numpy()
    order = np.argmin(cost, axis=0)
    loss = F.l1_loss(boxes[order], wanted)
    opt.zero_grad()
    loss.backward()
    opt.step()
