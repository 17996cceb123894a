import torch
from torch import nn

torch.manual_seed(0)


def make():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))


shared, worker = make(), make()
opt = torch.optim.Adam(shared.parameters())
for episode in range(4):
    worker.load_state_dict(shared.state_dict())
    policy = torch.distributions.Categorical(logits=worker(torch.randn(10, 4)))
    loss = -(policy.log_prob(policy.sample()) * torch.randn(10)).mean()
    worker.zero_grad()
    loss.backward()
    for ours, theirs in zip(worker.parameters(), shared.parameters()):
        theirs._grad = ours.grad
    opt.step()
