import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def evaluate(model):
    torch.set_grad_enabled(False)  # accept: outside-tape
    return model(torch.randn(8, 5)).argmax(1).float().mean().item()


model = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 2))
opt = torch.optim.Adam(model.parameters())
for epoch in range(2):
    for step in range(3):
        loss = F.cross_entropy(model(torch.randn(16, 5)), torch.randint(2, (16,)))  # expect: outside-tape
        opt.zero_grad()
        loss.backward()  # raises: RuntimeError
        opt.step()
    print(evaluate(model))
