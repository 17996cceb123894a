import torch
from torch import nn

torch.manual_seed(0)
net = nn.Linear(4, 3)
opt = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(3):
    logits = net(torch.randn(4))
    largest = logits.max().item()  # expect: left-framework
    loss = logits.logsumexp(0) - logits[step] + 0.1 * largest
    opt.zero_grad()
    loss.backward()
    opt.step()
