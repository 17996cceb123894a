import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
front, back = nn.Sequential(nn.Linear(5, 8), nn.ReLU()), nn.Linear(8, 2)
opt = torch.optim.SGD([*front.parameters(), *back.parameters()], lr=0.1)
for step in range(4):
    opt.zero_grad()
    sent = front(torch.randn(16, 5))
    received = sent.detach().requires_grad_()
    F.cross_entropy(back(received), torch.randint(2, (16,))).backward()
    sent.backward(received.grad)
    opt.step()
