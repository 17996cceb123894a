import copy

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.time = nn.Sequential(nn.Linear(16, 16), nn.SiLU(), nn.Linear(16, 8))
        self.stem = nn.Conv2d(1, 8, 3, padding=1)
        self.norm = nn.GroupNorm(2, 8)
        self.out = nn.Conv2d(8, 1, 3, padding=1)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, x, t):
        angles = t[:, None].float() * torch.exp(-9.2 * torch.arange(8) / 8)
        time = self.time(torch.cat([angles.sin(), angles.cos()], dim=1))
        return self.out(F.silu(self.norm(self.stem(x) + time[:, :, None, None])))


model = Denoiser()
average = copy.deepcopy(model).requires_grad_(False)
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
warmup = torch.optim.lr_scheduler.LambdaLR(opt, lambda step: min(1.0, step / 100))
kept = torch.cumprod(1 - torch.linspace(1e-4, 0.02, 100), 0)
for step in range(2):
    clean, noise, t = torch.rand(4, 1, 8, 8), torch.randn(4, 1, 8, 8), torch.randint(100, (4,))
    share = kept[t].view(-1, 1, 1, 1)
    loss = F.mse_loss(model(share.sqrt() * clean + (1 - share).sqrt() * noise, t), noise)
    opt.zero_grad()
    loss.backward()
    opt.step()
    warmup.step()
    for slow, fast in zip(average.parameters(), model.parameters()):
        slow.data.mul_(0.99).add_(fast.data, alpha=0.01)
