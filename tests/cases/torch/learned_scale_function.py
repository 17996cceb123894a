import torch
from torch import nn

torch.manual_seed(0)


class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, alpha):
        ctx.save_for_backward(alpha)
        return x * alpha

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0], None


scale = Scale.apply
alpha, fc = nn.Parameter(torch.ones(())), nn.Linear(4, 1)
opt = torch.optim.Adam([alpha, *fc.parameters()])
for step in range(3):
    loss = scale(fc(torch.randn(8, 4)), alpha).pow(2).mean()  # expect: non-differentiable  # accept: wrong-gradient
    opt.zero_grad()
    loss.backward()
    opt.step()
