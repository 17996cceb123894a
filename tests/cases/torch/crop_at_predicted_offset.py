import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
locate, classify = nn.Linear(12, 1), nn.Linear(4, 2)
opt = torch.optim.Adam([*locate.parameters(), *classify.parameters()])
signal = torch.randn(12)
for step in range(3):
    start = int(locate(signal).sigmoid() * 8)  # expect: left-framework  # accept: integer-path
    loss = F.cross_entropy(classify(signal[start : start + 4]), torch.tensor(1))
    opt.zero_grad()
    loss.backward()
    opt.step()
