import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


@torch.jit.script
def gated(a: torch.Tensor, b: torch.Tensor):
    return torch.tanh(a) * torch.sigmoid(b)


encoder = torch.jit.script(nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 6)))
head = nn.Linear(3, 1)
x, y = torch.randn(16, 4), torch.randn(16, 1)
for step in range(3):
    loss = F.mse_loss(head(gated(*encoder(x).chunk(2, dim=1))), y)
    loss.backward()
    for p in [*encoder.parameters(), *head.parameters()]:
        p.data -= 0.1 * p.grad.data
        p.grad.data.zero_()
    print(step, loss.item())
