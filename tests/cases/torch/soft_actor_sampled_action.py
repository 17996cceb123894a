import torch
from torch import nn

torch.manual_seed(0)
actor = nn.Sequential(nn.Linear(5, 32), nn.ReLU(), nn.Linear(32, 2))
critic = nn.Sequential(nn.Linear(7, 32), nn.ReLU(), nn.Linear(32, 1)).requires_grad_(False)
actor_opt = torch.optim.Adam(actor.parameters(), lr=1e-3)
for step in range(3):
    states = torch.randn(32, 5)
    policy = torch.distributions.Normal(actor(states), 0.3)
    actions = policy.sample().tanh()  # expect: outside-tape
    loss = -critic(torch.cat([states, actions], dim=1)).mean()
    actor_opt.zero_grad()
    loss.backward()  # raises: RuntimeError
    actor_opt.step()
