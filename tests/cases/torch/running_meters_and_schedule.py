import torch
from torch import nn

torch.manual_seed(0)


class Meter:
    def __init__(self):
        self.total, self.count = 0.0, 0

    def update(self, value):
        self.total += value
        self.count += 1

    def mean(self):
        return self.total / max(self.count, 1)


model = nn.Sequential(nn.Linear(4, 8), nn.SiLU(), nn.Linear(8, 2))
opt = torch.optim.SGD(model.parameters(), lr=0.1)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(opt, patience=0)
x, y, meter = torch.randn(16, 4), torch.randn(16, 2), Meter()
for step in range(4):
    first, second = (model(x) - y).pow(2).mean(0)
    meter.update(second.item())
    balance = first.item() / second.item()
    loss = first + balance * second / meter.mean()
    opt.zero_grad()
    loss.backward()
    norm = sum(p.grad.norm().item() ** 2 for p in model.parameters()) ** 0.5
    opt.step()
    plateau.step(loss.item())
    print(f"{step} {loss:.4f} {norm:.4f}")
