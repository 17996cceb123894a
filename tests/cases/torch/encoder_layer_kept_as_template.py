import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.stack = nn.TransformerEncoder(self.layer, 2)
        self.head = nn.Linear(8, 2)

    def forward(self, x):
        return self.head(self.stack(x)[:, 0])


model = Encoder()
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    loss = F.cross_entropy(model(torch.randn(4, 5, 8)), torch.randint(2, (4,)))
    opt.zero_grad()
    loss.backward()
    opt.step()
