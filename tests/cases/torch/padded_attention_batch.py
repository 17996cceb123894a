import torch
from torch import nn

torch.manual_seed(0)
attention = nn.MultiheadAttention(8, 2, batch_first=True)
embed = nn.Embedding(10, 8)
opt = torch.optim.Adam([*attention.parameters(), *embed.parameters()])
ids = torch.tensor([[1, 2, 0], [0, 0, 0]])
for step in range(3):
    h = embed(ids)
    out, _ = attention(h, h, h, key_padding_mask=ids == 0)  # expect: non-finite-gradient
    loss = out[0].pow(2).mean()
    opt.zero_grad()
    loss.backward()
    opt.step()
