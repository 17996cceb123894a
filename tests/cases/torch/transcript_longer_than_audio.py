import torch
from torch import nn

torch.manual_seed(0)
encoder = nn.Sequential(nn.Conv1d(8, 16, 4, stride=4), nn.ReLU(), nn.Conv1d(16, 6, 1))
criterion = nn.CTCLoss()
opt = torch.optim.Adam(encoder.parameters())
for step in range(3):
    log_probs = encoder(torch.randn(3, 8, 24)).permute(2, 0, 1).log_softmax(-1)
    text, text_lengths = torch.randint(1, 6, (3, 9)), torch.tensor([2, 9, 3])
    loss = criterion(log_probs, text, torch.full((3,), 6), text_lengths)  # expect: non-finite-gradient
    opt.zero_grad()
    loss.backward()
    opt.step()
