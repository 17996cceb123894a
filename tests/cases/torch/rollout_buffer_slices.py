import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
dynamics = nn.Sequential(nn.Linear(3, 8), nn.ReLU(inplace=True), nn.Linear(8, 3))
opt = torch.optim.Adam(dynamics.parameters(), lr=1e-2)
start, wanted = torch.randn(4, 2, 3), torch.randn(5, 4, 2, 3)
for step in range(3):
    path = torch.empty(5, 4, 2, 3)
    state = start
    for t in range(5):
        state = state + 0.1 * dynamics(state)
        path[t].copy_(state)
    path[:, :, :, 0] *= 2
    loss = F.mse_loss(path, wanted)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
