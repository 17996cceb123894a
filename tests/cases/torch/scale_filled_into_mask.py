import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(5, 3)
        self.floor = nn.Parameter(torch.tensor(-1.0))

    def forward(self, x):
        scores = self.body(x)
        return torch.maximum(scores, torch.full(scores.shape, self.floor.item()))  # expect: left-framework


model = Gate()
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    opt.zero_grad()
    F.cross_entropy(model(3 * torch.randn(16, 5)), torch.randint(3, (16,))).backward()
    opt.step()
