import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def magnitude(wave):
    spectrum = torch.view_as_real(torch.stft(wave, 16, window=torch.hann_window(16), return_complex=True))
    return torch.sqrt(spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2)  # expect: non-finite-gradient


enhancer = nn.Conv1d(1, 1, 5, padding=2, bias=False)
opt = torch.optim.Adam(enhancer.parameters())
for step in range(30):
    clean = torch.randn(2, 128)
    if step >= 20:
        clean = F.pad(clean[:, :64], (0, 64))
    loss = F.l1_loss(magnitude(enhancer(clean[:, None])[:, 0]), magnitude(clean))
    opt.zero_grad()
    loss.backward()
    opt.step()
