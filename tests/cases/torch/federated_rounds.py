import copy

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
server = nn.Sequential(nn.Linear(5, 8), nn.ReLU(), nn.Linear(8, 2))
clients = [(torch.randn(12, 5), torch.randint(2, (12,))) for _ in range(3)]
for round_number in range(2):
    states = []
    for x, y in clients:
        local = copy.deepcopy(server)
        opt = torch.optim.SGD(local.parameters(), lr=0.1)
        for step in range(2):
            drift = sum((p - q.detach()).square().sum() for p, q in zip(local.parameters(), server.parameters()))
            opt.zero_grad()
            (F.cross_entropy(local(x), y) + 0.01 * drift).backward()
            opt.step()
        states.append(local.state_dict())
    server.load_state_dict({key: torch.stack([state[key] for state in states]).mean(0) for key in states[0]})
