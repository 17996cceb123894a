import torch
from torch import nn

torch.manual_seed(0)
body, head = nn.Linear(4, 6), nn.Linear(6, 3)
opt = torch.optim.Adam([*body.parameters(), *head.parameters()], lr=1e-2)

for step in range(3):
    hidden = body(torch.randn(8, 4))
    terms = {
        "fit": head(hidden).pow(2).mean(),
        "sparsity": float(hidden.abs().mean()),  # expect: left-framework
    }
    loss = sum(terms.values())
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(step, loss.item())
