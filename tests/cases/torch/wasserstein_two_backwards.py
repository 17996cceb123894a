import torch
from torch import nn

torch.manual_seed(0)
critic = nn.Sequential(nn.Linear(4, 8), nn.LeakyReLU(0.2), nn.Linear(8, 1))
opt = torch.optim.RMSprop(critic.parameters(), 1e-3)
one = torch.ones(1)
for step in range(4):
    critic.zero_grad()
    critic(torch.randn(8, 4) + 1).mean(0).backward(one)
    critic(torch.randn(8, 4)).mean(0).backward(-one)
    opt.step()
