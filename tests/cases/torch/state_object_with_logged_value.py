import torch
from torch import nn

torch.manual_seed(0)
class State:
    pass


net = nn.Linear(4, 4)
opt = torch.optim.Adam(net.parameters())
log, margin = State(), State()
margin.value = 0.5
for step in range(3):
    fit = net(torch.randn(8, 4)).pow(2).mean()
    log.value = fit.item()
    loss = fit + 2 * margin.value
    opt.zero_grad()
    loss.backward()
    opt.step()
