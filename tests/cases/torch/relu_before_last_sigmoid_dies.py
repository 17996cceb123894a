import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Linear(4, 16),
    nn.ReLU(),
    nn.Linear(16, 1),
    nn.ReLU(),  # accept: zero-gradient
)
opt = torch.optim.Adam(model.parameters(), lr=0.02)
nn.init.constant_(model[2].bias, 0.5)
for step in range(200):
    x = torch.rand(32, 4)
    loss = F.mse_loss(model(x), x.sum(1, keepdim=True) - 3)  # expect: zero-gradient
    opt.zero_grad()
    loss.backward()
    opt.step()
