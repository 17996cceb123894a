import torch
from torch import nn
from torch.func import functional_call, grad

torch.manual_seed(0)
net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))
opt = torch.optim.Adam(net.parameters(), 1e-2)


def task_loss(params, x, y):
    return nn.functional.mse_loss(functional_call(net, params, (x,)), y)


for step in range(4):
    opt.zero_grad()
    for phase in (0.0, 1.0):
        support, query = torch.randn(2, 10, 1)
        params = dict(net.named_parameters())
        grads = grad(task_loss)(params, support, torch.sin(support + phase))
        fast = {name: params[name] - 0.05 * grads[name] for name in params}
        task_loss(fast, query, torch.sin(query + phase)).backward()
    opt.step()
