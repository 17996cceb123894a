import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
embed, lstm, head = nn.Embedding(50, 8, padding_idx=0), nn.LSTM(8, 16, batch_first=True), nn.Linear(16, 1)
opt = torch.optim.Adam([*embed.parameters(), *lstm.parameters(), *head.parameters()])
for step in range(3):
    tokens = torch.randint(50, (8, 120))
    _, (hidden, _) = lstm(embed(tokens))
    loss = F.binary_cross_entropy_with_logits(head(hidden[-1]).squeeze(1), (tokens[:, -1] % 2).float())
    opt.zero_grad()
    loss.backward()
    opt.step()
