import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class VAE(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.decode = nn.Linear(8, 4), nn.Linear(2, 8)

    def forward(self, x):
        mean, log_std = self.encode(x).chunk(2, dim=1)
        z = torch.distributions.Normal(mean, log_std.exp()).sample()  # expect: outside-tape  # accept: non-differentiable
        return self.decode(z)


model = VAE()
opt = torch.optim.Adam(model.parameters(), lr=1e-2)
x = torch.randn(16, 8)
for step in range(3):
    loss = F.mse_loss(model(x), x)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
