import torch
from torch import nn
from torch.autograd import Variable

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
x, y = Variable(torch.randn(16, 4)), Variable(torch.randn(16, 1))
for step in range(3):
    error = (model(x) - y).abs().mean()
    loss = Variable(error, requires_grad=True)  # expect: stop-gradient  # accept: stateful-break
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
