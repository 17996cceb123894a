# raises: RuntimeError
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 3))
x = torch.randn(2, 4)  # expect: not-watched
loss = F.cross_entropy(model(x), torch.tensor([0, 1]))
x.requires_grad = True  # accept: not-watched
(slope,) = torch.autograd.grad(loss, x)
