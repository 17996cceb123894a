import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def focal_loss(logits, labels, gamma=2.0):
    log_p = F.log_softmax(logits, dim=1).gather(1, labels[:, None]).squeeze(1)
    p = log_p.data.exp()
    counts = torch.bincount(labels, minlength=5).clamp(min=1)
    return (-((1 - p) ** gamma) * log_p / counts[labels]).sum() / max(1, int((p < 0.99).sum()))


net = nn.Sequential(nn.Linear(10, 16), nn.PReLU(), nn.Linear(16, 5))
opt = torch.optim.RMSprop(net.parameters(), lr=1e-3)
for step in range(4):
    x, labels = torch.randn(24, 10), torch.randint(4, (24,))
    loss = focal_loss(net(x), labels)
    net.zero_grad()
    loss.backward()
    opt.step()
