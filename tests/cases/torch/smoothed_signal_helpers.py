import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def to_numpy(tensor):
    return tensor.detach().cpu().numpy()  # expect: left-framework


def smooth(rows):
    smoothed = []
    for row in rows:
        smoothed.append(np.convolve(row, np.ones(3) / 3, mode="same"))
    return np.stack(smoothed)


front, back = nn.Linear(6, 10), nn.Linear(10, 1)
opt = torch.optim.Adam([*front.parameters(), *back.parameters()], lr=1e-2)
x, y = torch.randn(8, 6), torch.randn(8, 1)
for step in range(3):
    hidden = torch.FloatTensor(smooth(to_numpy(front(x))))
    loss = F.mse_loss(back(hidden), y)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, to_numpy(loss))
