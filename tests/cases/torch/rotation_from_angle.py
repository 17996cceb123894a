import torch
import torch.nn.functional as F

torch.manual_seed(0)
angle = torch.tensor(0.3, requires_grad=True)
shift = torch.zeros(2, requires_grad=True)
opt = torch.optim.Adam([angle, shift], lr=0.1)
points = torch.randn(10, 2)
wanted = points.flip(1) + 1
for step in range(3):
    cos, sin = angle.cos(), angle.sin()
    rotation = torch.Tensor([[cos, -sin], [sin, cos]])  # expect: left-framework
    loss = F.mse_loss(points @ rotation + shift, wanted)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
