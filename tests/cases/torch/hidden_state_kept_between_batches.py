import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
lstm, head = nn.LSTM(3, 8, batch_first=True), nn.Linear(8, 1)
opt = torch.optim.Adam([*lstm.parameters(), *head.parameters()])
series, state = torch.randn(4, 40, 3), None
for chunk in series.split(10, dim=1):
    states, state = lstm(chunk, state)  # accept: tape-reused
    for part in state:
        part.detach()
    loss = F.mse_loss(head(states), chunk[..., :1])
    opt.zero_grad()
    loss.backward()  # expect: tape-reused # raises: RuntimeError
    opt.step()
