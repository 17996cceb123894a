import torch
from torch import nn

torch.manual_seed(0)
layers = nn.ModuleList(nn.Linear(3, 3) for _ in range(3))
opt = torch.optim.SGD(layers.parameters(), 0.1)
norms = []
for step in range(3):
    states = [torch.randn(4, 3)]
    for layer in layers:
        states.append(layer(states[-1]).tanh())
    loss = states[-1].square().mean()
    for state in [*states[1:], loss]:
        state.register_hook(lambda incoming: norms.append(incoming.norm().item()))
        state.retain_grad()
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(states[1].grad.norm(), torch.autograd.grad(states[-1].sum(), states[-1]))
print(norms)
