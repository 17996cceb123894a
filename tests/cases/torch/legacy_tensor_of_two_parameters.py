import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
shift, zoom, gain = (nn.Parameter(torch.tensor(v)) for v in (0.1, 1.1, 1.0))
opt = torch.optim.Adam([shift, zoom, gain])
image = torch.rand(1, 1, 6, 6)
for step in range(3):
    theta = torch.Tensor([[zoom, 0, shift], [0, zoom, 0]])  # expect: left-framework
    grid = F.affine_grid(theta.unsqueeze(0), image.shape, align_corners=False)
    loss = F.mse_loss(gain * F.grid_sample(image, grid, align_corners=False), image)
    opt.zero_grad()
    loss.backward()
    opt.step()
