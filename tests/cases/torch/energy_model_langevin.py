import torch
from torch import nn

torch.manual_seed(0)
energy = nn.Sequential(nn.Linear(2, 16), nn.SiLU(), nn.Linear(16, 1))
opt = torch.optim.Adam(energy.parameters(), lr=1e-3)
for step in range(3):
    energy.requires_grad_(False)
    fake = torch.randn(16, 2, requires_grad=True)
    for _ in range(5):
        energy(fake).sum().backward()
        fake.data.add_(-0.1 * fake.grad.data.clamp(-0.03, 0.03) + 0.005 * torch.randn(16, 2))
        fake.grad.detach_()
        fake.grad.zero_()
    energy.requires_grad_(True)
    real_energy, fake_energy = energy(torch.rand(16, 2)), energy(fake.detach())
    loss = real_energy.mean() - fake_energy.mean() + 0.1 * (real_energy**2 + fake_energy**2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
