import torch
from torch import nn

torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 1).double()
        self.scale = nn.Parameter(torch.ones(4)).double()  # expect: never-updated  # accept: variable-replaced

    def forward(self, x):
        return self.fc(x * self.scale)


model = Net()
opt = torch.optim.SGD(model.parameters(), lr=0.1)
x = torch.randn(8, 4).double()
for step in range(3):
    loss = model(x).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
