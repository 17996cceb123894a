import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
encoder, head = nn.Linear(5, 8), nn.Linear(8, 2)  # expect: never-updated
trainable = filter(lambda p: p.requires_grad, encoder.parameters())
print(sum(p.numel() for p in trainable))
opt = torch.optim.Adam([{"params": trainable, "lr": 1e-4}, {"params": head.parameters()}])
for step in range(3):
    opt.zero_grad()
    F.cross_entropy(head(encoder(torch.randn(16, 5)).relu()), torch.randint(2, (16,))).backward()
    opt.step()
