import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def rotate(x, angles):
    pairs = torch.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(-2)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.RMSNorm(16)
        self.q, self.k, self.v = nn.Linear(16, 16), nn.Linear(16, 16), nn.Linear(16, 16)
        self.scale = nn.Parameter(torch.full((16,), 1e-6))

    def forward(self, x):
        angles = torch.outer(torch.arange(x.shape[1]).float(), 100 ** -(torch.arange(8) / 8))
        h = self.norm(x)
        scores = rotate(self.q(h), angles) @ rotate(self.k(h), angles).mT / 4
        scores = scores + torch.full_like(scores, float("-inf")).triu(1)
        return x + self.scale * (scores.softmax(-1) @ self.v(h))


embed = nn.Embedding(20, 16)
blocks = nn.Sequential(*[Block() for _ in range(4)])
opt = torch.optim.AdamW([*embed.parameters(), *blocks.parameters()])
for step in range(3):
    tokens = torch.randint(20, (4, 9))
    logits = blocks(embed(tokens[:, :-1])) @ embed.weight.T
    loss = F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
    opt.zero_grad(set_to_none=True)
    loss.backward()
    opt.step()
