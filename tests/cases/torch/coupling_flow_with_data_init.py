import torch
from torch import nn

torch.manual_seed(0)


class ActNorm(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.shift, self.log_scale = nn.Parameter(torch.zeros(size)), nn.Parameter(torch.zeros(size))
        self.ready = False

    def forward(self, x):
        if not self.ready:
            self.shift.data.copy_(-x.mean(0))
            self.log_scale.data.copy_(-(x.std(0) + 1e-6).log())
            self.ready = True
        return (x + self.shift) * self.log_scale.exp(), self.log_scale.sum()


class Coupling(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, 4))
        self.net[2].weight.data.zero_()
        self.net[2].bias.data.zero_()

    def forward(self, x):
        kept, moved = x.chunk(2, dim=1)
        log_scale, shift = self.net(kept).chunk(2, dim=1)
        return torch.cat([moved * log_scale.exp() + shift, kept], dim=1), log_scale.sum(1)


flow = nn.ModuleList([ActNorm(4), Coupling(), ActNorm(4), Coupling()])
opt = torch.optim.Adam(flow.parameters(), lr=1e-2)
for step in range(4):
    z, log_det = torch.randn(64, 4).square(), 0
    for layer in flow:
        z, change = layer(z)
        log_det = log_det + change
    loss = (0.5 * z.square().sum(1) - log_det).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
