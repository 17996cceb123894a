import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def whiten(features):
    centred = features - features.mean(0)
    values, vectors = torch.linalg.eigh(centred.T @ centred / len(features))  # expect: non-finite-gradient # raises: _LinAlgError
    return centred @ vectors @ torch.diag((values.clamp(min=0) + 1e-3).rsqrt()) @ vectors.T


encoder, head = nn.Linear(5, 6), nn.Linear(6, 2)
opt = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.01)
kept = torch.tensor([1.0, 1, 1, 0, 0, 0])
for step in range(3):
    loss = F.cross_entropy(head(whiten(encoder(torch.randn(16, 5)) * kept)), torch.randint(2, (16,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
