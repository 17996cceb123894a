import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
large, small = nn.Linear(6, 8, bias=False), nn.Linear(6, 8, bias=False)
group, head = nn.GroupNorm(2, 8), nn.Linear(8, 2)
nn.init.normal_(group.bias)
opt = torch.optim.Adam(nn.ModuleList([large, small, group, head]).parameters())
for step in range(3):
    x = torch.randn(16, 6)
    features = F.normalize(large(1e8 * x)) + group(small(1e-9 * x))
    loss = F.cross_entropy(head(features), torch.randint(2, (16,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
