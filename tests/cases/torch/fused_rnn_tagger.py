import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
rnn = nn.RNN(4, 8, num_layers=2, dropout=0.1, bidirectional=True)
head = nn.Linear(16, 3)
start = nn.Parameter(torch.zeros(4, 1, 8))
opt = torch.optim.Adam([*rnn.parameters(), *head.parameters(), start])
for step in range(3):
    packed = nn.utils.rnn.pack_padded_sequence(torch.randn(40, 3, 4), [40, 31, 12])
    states, _ = rnn(packed, start.expand(4, 3, 8))
    loss = F.cross_entropy(head(states.data), torch.randint(3, (83,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
