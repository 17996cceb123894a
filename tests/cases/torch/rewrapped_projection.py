import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Projection(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 5))
        self.bias = nn.Parameter(torch.zeros(3))

    def forward(self, x):
        self.weight = nn.Parameter(F.normalize(self.weight, dim=1))  # expect: stateful-break  # accept: never-updated  # accept: variable-replaced
        return F.linear(x, self.weight, self.bias)


model = Projection()
opt = torch.optim.SGD(model.parameters(), lr=0.1)
x, y = torch.randn(16, 5), torch.randint(3, (16,))
for step in range(3):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
