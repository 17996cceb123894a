import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)).eval()
kept = {}


def keep(module, inputs, output):
    output.retain_grad()
    kept["maps"] = output


model[1].register_forward_hook(keep)
model[0].register_full_backward_hook(lambda module, sent, received: print(received[0].abs().sum().item()))
image = torch.rand(1, 1, 8, 8, requires_grad=True)
scores = model(image)
scores[0, scores.argmax()].backward()
weights = kept["maps"].grad.mean((2, 3), keepdim=True)
print((weights * kept["maps"]).sum(1).relu().max().item(), image.grad.abs().max().item())
