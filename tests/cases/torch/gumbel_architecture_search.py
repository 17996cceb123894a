import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class MixedOp(nn.Module):
    def __init__(self):
        super().__init__()
        self.choices = nn.ModuleList([nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8), nn.Tanh()), nn.Identity()])

    def forward(self, x, logits):
        weights = F.gumbel_softmax(logits, tau=1.0, hard=True)
        chosen = weights.argmax().item()
        return sum(w * op(x) if n == chosen else w for n, (w, op) in enumerate(zip(weights, self.choices)))


cell, head = MixedOp(), nn.Linear(8, 2)
logits = nn.Parameter(1e-3 * torch.randn(3))
weight_opt = torch.optim.SGD([*cell.parameters(), *head.parameters()], lr=0.05)
search_opt = torch.optim.Adam([logits], lr=3e-3)
for step in range(20):
    for opt in (weight_opt, search_opt):
        loss = F.cross_entropy(head(cell(torch.randn(16, 8), logits)), torch.randint(2, (16,)))
        opt.zero_grad()
        loss.backward()
        opt.step()
