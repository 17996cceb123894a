import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
features = nn.Sequential(nn.Conv2d(3, 6, 3), nn.ReLU(), nn.Conv2d(6, 6, 3)).eval().requires_grad_(False)
content, style = torch.rand(2, 1, 3, 12, 12)
image = content.clone().requires_grad_()
opt = torch.optim.LBFGS([image], max_iter=3)


def gram(x):
    flat = x.flatten(2)[0]
    return flat @ flat.t() / flat.numel()


wanted_content, wanted_style = features(content), gram(features(style))


def closure():
    with torch.no_grad():
        image.clamp_(0, 1)
    opt.zero_grad()
    seen = features(image)
    loss = F.mse_loss(seen, wanted_content) + 1e4 * F.mse_loss(gram(seen), wanted_style)
    loss.backward()
    return loss


for step in range(2):
    print(opt.step(closure).item())
