import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Binarise(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sign()

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * (x.abs() <= 1)


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, strength):
        ctx.strength = strength
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return -ctx.strength * grad, None


class Softplus(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.log1p(x.exp())

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0].sigmoid()


body, label, domain = nn.Linear(6, 8), nn.Linear(8, 3), nn.Linear(8, 2)
opt = torch.optim.Adam([*body.parameters(), *label.parameters(), *domain.parameters()], lr=1e-2)
x, y, d = 2 * torch.randn(16, 6), torch.randint(3, (16,)), torch.randint(2, (16,))
for step in range(3):
    h = body(x)
    loss = F.cross_entropy(label(Binarise.apply(h)), y)
    loss = loss + F.cross_entropy(domain(Softplus.apply(Reverse.apply(h, 0.3))), d)
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
