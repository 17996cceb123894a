import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Recogniser(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(8, 12, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(24, 6)

    def forward(self, frames, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(frames, lengths, batch_first=True, enforce_sorted=False)
        states, _ = nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0])
        return self.head(states).log_softmax(-1)


model = Recogniser()
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    frames, lengths = torch.randn(3, 60, 8), torch.tensor([45, 60, 3])
    text, text_lengths = torch.randint(1, 6, (3, 7)), torch.tensor([5, 7, 6])
    loss = F.ctc_loss(model(frames, lengths), text, lengths, text_lengths, zero_infinity=True)
    opt.zero_grad()
    loss.backward()
    opt.step()
