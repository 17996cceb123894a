import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
body, head = nn.Sequential(nn.Linear(6, 8), nn.ReLU()), nn.Linear(8, 2)
x, y = torch.randn(16, 6), torch.randint(2, (16,))


def train(opt, steps):
    for _ in range(steps):
        loss = F.cross_entropy(head(body(x)), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(loss.item())


body.requires_grad_(False)
train(torch.optim.Adam(head.parameters(), lr=1e-2), 30)
body.requires_grad_(True)
train(torch.optim.Adam([*body.parameters(), *head.parameters()], lr=1e-3), 30)
