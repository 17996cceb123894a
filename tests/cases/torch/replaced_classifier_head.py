import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(6, 8), nn.ReLU(), nn.Linear(8, 10))  # accept: unconnected
opt = torch.optim.SGD(model.parameters(), lr=0.1)  # accept: never-updated
model[2] = nn.Linear(8, 3)  # expect: never-updated
x, y = torch.randn(16, 6), torch.randint(3, (16,))
for step in range(3):
    loss = F.cross_entropy(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
