import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)
embed = nn.EmbeddingBag(50, 6, sparse=True)
rnn = nn.LSTM(6, 6, batch_first=True, bidirectional=True)
head = nn.Sequential(nn.utils.spectral_norm(nn.Linear(12, 6)), nn.PReLU(), nn.utils.parametrizations.weight_norm(nn.Linear(6, 2)))
sparse = torch.optim.SparseAdam(embed.parameters())
dense = torch.optim.Adam([*rnn.parameters(), *head.parameters()])
bags, lengths, y = torch.randint(50, (12, 3)), torch.tensor([3, 2, 3, 1]), torch.randint(2, (4,))
for step in range(3):
    packed = nn.utils.rnn.pack_padded_sequence(embed(bags).view(4, 3, 6), lengths, batch_first=True, enforce_sorted=False)
    _, (last, _) = rnn(packed)
    loss = F.cross_entropy(head(torch.cat(tuple(last), dim=1)), y)
    sparse.zero_grad()
    dense.zero_grad()
    loss.backward()
    sparse.step()
    dense.step()
    print(step, loss.item())
