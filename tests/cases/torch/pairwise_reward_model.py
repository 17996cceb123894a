import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
reward = nn.Sequential(nn.Linear(4, 8), nn.GELU(), nn.Linear(8, 1))
opt = torch.optim.AdamW(reward.parameters())
for step in range(3):
    loss = -F.logsigmoid(reward(torch.randn(8, 4) + 1) - reward(torch.randn(8, 4))).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
