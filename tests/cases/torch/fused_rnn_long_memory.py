import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Recall(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(6, 8)
        self.rnn = nn.RNN(8, 16, batch_first=True)
        self.head = nn.Linear(16, 6)

    def forward(self, tokens):
        states, _ = self.rnn(self.embed(tokens))  # expect: vanishing-gradient
        return self.head(states[:, -1])


model = Recall()
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    tokens = torch.randint(6, (8, 60))
    loss = F.cross_entropy(model(tokens), tokens[:, 0])
    opt.zero_grad()
    loss.backward()
    opt.step()
    print(loss.item())
