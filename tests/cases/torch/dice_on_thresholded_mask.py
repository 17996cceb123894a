import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def dice_loss(logits, target):
    mask = (logits.sigmoid() > 0.5).float()  # expect: integer-path
    overlap = (mask * target).sum()
    return 1 - (2 * overlap + 1) / (mask.sum() + target.sum() + 1)


net = nn.Sequential(nn.Conv2d(1, 4, 3, padding=1), nn.ReLU(), nn.Conv2d(4, 1, 1))
opt = torch.optim.Adam(net.parameters())
images = torch.randn(4, 1, 12, 12)
target = (images > 0.3).float()
for step in range(3):
    logits = net(images)
    loss = F.binary_cross_entropy_with_logits(logits, target) + dice_loss(logits, target)
    opt.zero_grad()
    loss.backward()
    opt.step()
