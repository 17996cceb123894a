import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Pooling(nn.Module):
    def __init__(self):
        super().__init__()
        self.score = nn.Sequential(nn.Linear(12, 6), nn.Tanh(), nn.Linear(6, 1))

    def forward(self, states):
        weights = F.softmax(self.score(states), dim=2)  # expect: zero-gradient
        return (weights * states).sum(1)


gru, pool, head = nn.GRU(4, 12, batch_first=True), Pooling(), nn.Linear(12, 2)
opt = torch.optim.Adam([*gru.parameters(), *pool.parameters(), *head.parameters()])
for step in range(3):
    loss = F.cross_entropy(head(pool(gru(torch.randn(8, 15, 4))[0])), torch.randint(2, (8,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
