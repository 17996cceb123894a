import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def make(width):
    return nn.Sequential(nn.Linear(8, width), nn.ReLU(), nn.Linear(width, 16), nn.ReLU(), nn.Linear(16, 4))


features = {}


def keep(name):
    def hook(module, inputs, output):
        features[name] = output.detach()  # expect: stop-gradient

    return hook


teacher, student = make(64).eval().requires_grad_(False), make(8)
teacher[2].register_forward_hook(keep("teacher"))
student[2].register_forward_hook(keep("student"))
opt = torch.optim.Adam(student.parameters())
for step in range(3):
    x, y = torch.randn(16, 8), torch.randint(4, (16,))
    teacher(x)
    loss = F.cross_entropy(student(x), y)
    loss += 0.5 * F.mse_loss(features["student"], features["teacher"])
    opt.zero_grad()
    loss.backward()
    opt.step()
