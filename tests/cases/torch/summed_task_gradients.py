import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
x, y = torch.randn(16, 4), torch.randn(16, 2)
for step in range(3):
    first, second = (model(x) - y).pow(2).mean(0)
    a = torch.autograd.grad(first, model.parameters(), retain_graph=True)
    b = torch.autograd.grad(second, model.parameters())
    for p, ga, gb in zip(model.parameters(), a, b):
        p.grad = ga + gb
    opt.step()
    print(first.item())
