import torch
from torch import nn

torch.manual_seed(0)
actor = nn.Sequential(nn.Linear(6, 32), nn.Tanh(), nn.Linear(32, 2))
critic = nn.Sequential(nn.Linear(6, 32), nn.Tanh(), nn.Linear(32, 1))
log_std = nn.Parameter(torch.zeros(2))
opt = torch.optim.Adam([*actor.parameters(), *critic.parameters(), log_std], lr=3e-4)
for update in range(2):
    states = torch.randn(64, 6)
    with torch.no_grad():
        old = torch.distributions.Normal(actor(states), log_std.exp())
        actions = old.sample()
        old_log_prob = old.log_prob(actions).sum(-1)
        old_value = critic(states).squeeze(-1)
    returns = -actions.square().sum(-1) + 0.9 * old_value
    advantage = returns - old_value
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    for epoch in range(3):
        policy = torch.distributions.Normal(actor(states), log_std.exp())
        ratio = (policy.log_prob(actions).sum(-1) - old_log_prob).exp()
        surrogate = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()
        value = critic(states).squeeze(-1)
        clipped = old_value + (value - old_value).clamp(-0.2, 0.2)
        value_loss = torch.max((value - returns) ** 2, (clipped - returns) ** 2).mean()
        loss = -surrogate + 0.5 * value_loss - 0.01 * policy.entropy().mean()
        opt.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(actor.parameters(), 0.5)
        opt.step()
        if ((ratio - 1) - ratio.log()).mean().item() > 0.05:
            break
