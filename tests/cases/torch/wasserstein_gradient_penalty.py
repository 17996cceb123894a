import torch
from torch import nn

torch.manual_seed(0)
gen = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 2))
critic = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1, bias=False))
opt_g, opt_c = (torch.optim.RMSprop(net.parameters(), lr=1e-3) for net in (gen, critic))

for step in range(3):
    for _ in range(2):
        real, fake = torch.randn(16, 2) + 1, gen(torch.randn(16, 3)).detach()
        mixed = torch.lerp(real, fake, torch.rand(16, 1)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
        penalty = (slope.norm(dim=1) - 1).pow(2).mean()
        loss = critic(fake).mean() - critic(real).mean() + 10 * penalty
        opt_c.zero_grad()
        loss.backward()
        opt_c.step()
    opt_g.zero_grad()
    (-critic(gen(torch.randn(16, 3))).mean()).backward()
    opt_g.step()
    print(step, loss.item())
