import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 2))  # accept: never-updated
opt = torch.optim.AdamW(model.parameters())  # expect: never-updated
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(opt, 10)
for step in range(10):
    opt.zero_grad()
    F.cross_entropy(model(torch.randn(16, 5)), torch.randint(2, (16,))).backward()  # accept: never-updated
    schedule.step()
