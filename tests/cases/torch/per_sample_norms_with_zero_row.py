import torch
from torch import nn
from torch.func import functional_call, grad, vmap

torch.manual_seed(0)
model = nn.Linear(4, 3, bias=False)
params = {name: p.detach() for name, p in model.named_parameters()}
x = torch.randn(8, 4)
x[5] = 0


def loss_fn(params, sample):
    out = functional_call(model, params, (sample,))
    return out.pow(2).sum().sqrt()  # expect: non-finite-gradient


per_sample = vmap(grad(loss_fn), in_dims=(None, 0))(params, x)
print(per_sample["weight"].flatten(1).norm(dim=1))
