import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
class Regressor(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 1)
        self.norm = nn.LayerNorm(1)

    def forward(self, x):
        out = self.fc(x)
        return self.norm(out)  # expect: zero-gradient


model = Regressor()
opt = torch.optim.Adam(model.parameters())
x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(3):
    loss = F.mse_loss(model(x), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
