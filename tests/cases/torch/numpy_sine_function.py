import numpy as np
import torch
from torch import nn

torch.manual_seed(0)


class Sine(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.from_numpy(np.sin(x.detach().numpy()))

    @staticmethod
    def backward(ctx, grad):
        result = grad.clone()
        result *= torch.as_tensor(np.cos(ctx.saved_tensors[0].detach().numpy()))
        result[result > 100] = 0
        return result


fc = nn.Linear(4, 3)
opt = torch.optim.Adam(fc.parameters())
for step in range(3):
    loss = Sine.apply(fc(torch.randn(8, 4))).pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
print(torch.autograd.gradcheck(Sine.apply, torch.randn(3, dtype=torch.float64, requires_grad=True)))
