import math

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Blur(nn.Module):
    def __init__(self):
        super().__init__()
        self.sigma = nn.Parameter(torch.tensor(1.0))
        self.gain = nn.Parameter(torch.tensor(1.0))

    def forward(self, x):
        taps = [math.exp(-(n**2) / (2 * self.sigma**2)) for n in range(-2, 3)]  # expect: left-framework
        kernel = torch.Tensor(taps).view(1, 1, 5)
        return self.gain * F.conv1d(x, kernel / kernel.sum(), padding=2)


model = Blur()
opt = torch.optim.Adam(model.parameters(), lr=0.01)
for step in range(3):
    clean = torch.randn(4, 1, 32).cumsum(-1)
    loss = F.mse_loss(model(clean + torch.randn_like(clean)), clean)
    opt.zero_grad()
    loss.backward()
    opt.step()
