import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))
opt = torch.optim.Adam(model.parameters(), lr=1e-3)
for step in range(60):
    x = torch.randn(8, 4)
    present = torch.ones(8, 1) * (step != 40)
    error = (model(x) - 1).pow(2) * present
    loss = error.sum() / present.sum()  # expect: non-finite-gradient
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
