import torch
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(3):
    logits = net(torch.randn(4))
    shift = logits.max().item()
    loss = shift + (logits - shift).exp().sum().log() - logits[step]
    opt.zero_grad()
    loss.backward()
    opt.step()
