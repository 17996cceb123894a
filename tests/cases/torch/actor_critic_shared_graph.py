# raises: RuntimeError
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
actor, critic = nn.Linear(4, 2), nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, 1))
opt_a, opt_c = torch.optim.Adam(actor.parameters()), torch.optim.Adam(critic.parameters())
state, reward = torch.randn(8, 4), torch.randn(8, 1)
for step in range(3):
    value = critic(torch.cat([state, actor(state).tanh()], dim=1))
    opt_c.zero_grad()
    F.mse_loss(value, reward).backward(retain_graph=True)
    opt_c.step()  # expect: modified-in-place
    opt_a.zero_grad()
    (-value.mean()).backward()
    opt_a.step()
