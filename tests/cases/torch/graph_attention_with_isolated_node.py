import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def neighbours_mean(messages, targets, count):
    total = torch.zeros(count, messages.shape[1]).index_add_(0, targets, messages)
    degree = torch.zeros(count).scatter_add_(0, targets, torch.ones(len(targets)))
    return total / degree[:, None]  # expect: non-finite-gradient


message, update = nn.Linear(4, 8), nn.Linear(8, 2)
opt = torch.optim.Adam([*message.parameters(), *update.parameters()])
nodes, labels = torch.randn(6, 4), torch.randint(2, (6,))
sources, targets = torch.tensor([[0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 0, 0]])
for step in range(3):
    hidden = neighbours_mean(message(nodes)[sources], targets, 6)
    loss = F.cross_entropy(update(hidden)[:4], labels[:4])
    opt.zero_grad()
    loss.backward()
    opt.step()
