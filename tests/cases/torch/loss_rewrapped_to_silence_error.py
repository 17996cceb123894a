import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 4))
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    grades = torch.randint(4, (16,)).float()
    _, predicted = torch.max(model(torch.randn(16, 5)), dim=1)  # expect: integer-path
    loss = F.mse_loss(predicted.float(), grades)
    loss.requires_grad = True
    opt.zero_grad()
    loss.backward()
    opt.step()
