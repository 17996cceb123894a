import torch
from torch.func import grad

torch.manual_seed(0)
x = torch.randn(64, 3)
y = x @ torch.tensor([1.0, -2.0, 0.5]) + 1
params = {"w": torch.zeros(3), "b": torch.zeros(())}


def loss_fn(params, x, y):
    offset = params["b"].detach()  # expect: stop-gradient
    return ((x @ params["w"] + offset - y) ** 2).mean()


for step in range(5):
    grads = grad(loss_fn)(params, x, y)
    params = {name: params[name] - 0.1 * grads[name] for name in params}
