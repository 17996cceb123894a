import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Linear(4, 3)
opt = torch.optim.SGD(model.parameters(), lr=1e-3)
anchor = F.normalize(torch.randn(1, 3), dim=1)
for step in range(60):
    cosine = F.normalize(model(torch.randn(8, 4)), dim=1) @ anchor.t()
    sharpness = 1.0 if step >= 40 else 0.5
    cosine = cosine / cosine.abs().max().detach() * sharpness
    angle = torch.acos(cosine)  # expect: non-finite-gradient
    loss = angle.mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
