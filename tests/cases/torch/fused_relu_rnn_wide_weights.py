import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
rnn, head = nn.RNN(2, 16, nonlinearity="relu"), nn.Linear(16, 1)
nn.init.normal_(rnn.weight_hh_l0, std=0.7)
opt = torch.optim.Adam([*rnn.parameters(), *head.parameters()])
for step in range(2):
    _, last = rnn(torch.rand(30, 4, 2))  # expect: exploding-gradient
    loss = F.l1_loss(head(last[0]), torch.rand(4, 1))
    opt.zero_grad()
    loss.backward()
    opt.step()
