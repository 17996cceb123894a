import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Calibrated(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(6, 4)
        self.temperature = nn.Parameter(torch.tensor(0.005))  # expect: unconnected

    def forward(self, x):
        return self.body(x) * 0.01 / max(self.temperature, 0.01)


model = Calibrated()
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    loss = F.cross_entropy(model(torch.randn(16, 6)), torch.randint(4, (16,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
