# raises: AttributeError
import torch

torch.manual_seed(0)
w = torch.zeros(4, requires_grad=True)
x, y = torch.randn(16, 4), torch.randn(16)
for step in range(3):
    (x @ w - y).pow(2).mean().backward()
    w = w - 0.1 * w.grad  # expect: variable-replaced
    w.grad.zero_()
