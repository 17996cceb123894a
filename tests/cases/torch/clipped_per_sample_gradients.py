import torch
from torch import nn
from torch.func import functional_call, grad, vmap

torch.manual_seed(0)
model = nn.Sequential(nn.Conv1d(1, 2, 3), nn.GroupNorm(1, 2), nn.ReLU(), nn.Flatten(), nn.Linear(12, 2))
opt = torch.optim.SGD(model.parameters(), 0.1)


def loss_of(params, x, y):
    return nn.functional.cross_entropy(functional_call(model, params, x[None]), y[None])


for step in range(20):
    params = {name: p.detach() for name, p in model.named_parameters()}
    grads = vmap(grad(loss_of), (None, 0, 0))(params, torch.randn(6, 1, 8), torch.arange(6) % 2)
    norms = torch.cat([g.flatten(1) for g in grads.values()], 1).norm(dim=1).clamp(min=1)
    for name, p in model.named_parameters():
        p.grad = torch.einsum("b,b...->...", 1 / norms, grads[name]) + 0.01 * torch.randn_like(p)
    opt.step()
print(norms.tolist())
