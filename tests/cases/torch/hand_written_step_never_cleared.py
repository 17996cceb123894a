import torch

torch.manual_seed(0)
w = torch.zeros(4, requires_grad=True)
x, y = torch.randn(16, 4), torch.randn(16)
for step in range(4):
    loss = (x @ w - y).pow(2).mean()
    loss.backward()
    with torch.no_grad():
        w -= 0.1 * w.grad  # expect: stale-gradient
