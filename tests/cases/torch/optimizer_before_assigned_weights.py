import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def make():
    return nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 1))  # accept: never-updated # accept: unconnected


checkpoint = make().state_dict()
model = make()
opt = torch.optim.Adam(model.parameters())  # accept: never-updated # accept: unconnected
model.load_state_dict(checkpoint, assign=True)  # expect: never-updated
x, y = torch.randn(16, 5), torch.randn(16, 1)
for step in range(3):
    loss = F.mse_loss(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
