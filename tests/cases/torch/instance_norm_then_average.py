import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
conv, norm, head = nn.Conv2d(3, 8, 3, bias=False), nn.InstanceNorm2d(8, affine=True), nn.Linear(8, 2)
nn.init.normal_(norm.bias)
opt = torch.optim.Adam(nn.ModuleList([conv, norm, head]).parameters())
for step in range(3):
    maps = norm(conv(torch.rand(4, 3, 12, 12)))  # expect: zero-gradient
    loss = F.cross_entropy(head(maps.mean((2, 3))), torch.randint(2, (4,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
