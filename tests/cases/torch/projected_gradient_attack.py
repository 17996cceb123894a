import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(10, 16), nn.ReLU(), nn.Linear(16, 3))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
x, y = torch.rand(12, 10), torch.randint(3, (12,))


def attack(x, y, radius=0.1):
    adversarial = x.clone()
    for _ in range(3):
        adversarial.requires_grad_()
        (slope,) = torch.autograd.grad(F.cross_entropy(model(adversarial), y), adversarial)
        adversarial = adversarial.detach() + 0.05 * slope.sign()
        adversarial = (x + (adversarial - x).clamp(-radius, radius)).clamp(0, 1)
    return adversarial


for step in range(3):
    loss = F.cross_entropy(model(attack(x, y)), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
