import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


@torch.no_grad()
def sinkhorn(scores):
    plan = (scores / 0.05).exp().t()
    plan /= plan.sum()
    for _ in range(3):
        plan /= plan.sum(dim=1, keepdim=True) * plan.shape[0]
        plan /= plan.sum(dim=0, keepdim=True) * plan.shape[1]
    return (plan * plan.shape[1]).t()


encoder = nn.Sequential(nn.Linear(10, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Linear(16, 8))
prototypes = nn.Linear(8, 5, bias=False)
opt = torch.optim.SGD([*encoder.parameters(), *prototypes.parameters()], lr=0.1)
for step in range(6):
    with torch.no_grad():
        prototypes.weight.copy_(F.normalize(prototypes.weight.data.clone(), dim=1))
    x = torch.randn(16, 10)
    first, second = (prototypes(F.normalize(encoder(x + 0.1 * torch.randn_like(x)))) for _ in range(2))
    loss = -(sinkhorn(first) * F.log_softmax(second / 0.1, 1)).sum(1).mean()
    loss -= (sinkhorn(second) * F.log_softmax(first / 0.1, 1)).sum(1).mean()
    opt.zero_grad()
    loss.backward()
    if step < 3:
        prototypes.weight.grad = None
    opt.step()
