import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.LazyLinear(8), nn.GELU(), nn.LazyLinear(2))
model(torch.randn(1, 5))
model.bfloat16()
masters = [p.detach().float().requires_grad_() for p in model.parameters()]
opt = torch.optim.AdamW(masters, lr=1e-2)
for step in range(4):
    model.zero_grad()
    F.cross_entropy(model(torch.randn(16, 5).bfloat16()).float(), torch.randint(2, (16,))).backward()
    for master, p in zip(masters, model.parameters()):
        master.grad = p.grad.float()
    opt.step()
    for master, p in zip(masters, model.parameters()):
        p.data.copy_(master)
