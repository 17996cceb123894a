import torch
from torch import nn

torch.manual_seed(0)
model = nn.Linear(4, 1)
opt = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(3):
    losses = [model(x).pow(2).mean() for x in torch.randn(3, 8, 4)]
    loss = torch.FloatTensor(losses).mean()  # expect: left-framework
    loss.requires_grad_()
    opt.zero_grad()
    loss.backward()
    opt.step()
