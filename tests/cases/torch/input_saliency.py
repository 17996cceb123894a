import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
image = torch.rand(1, 4)  # expect: not-watched
model(image)[0, 1].backward()
print(image.grad)
