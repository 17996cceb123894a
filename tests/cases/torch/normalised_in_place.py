import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Embedder(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 4)

    def forward(self, x):
        features = self.project(x)
        features /= features.norm(dim=-1, keepdim=True)  # expect: modified-in-place
        return features


images, texts = Embedder(), nn.Linear(5, 4)
opt = torch.optim.AdamW([*images.parameters(), *texts.parameters()])
logits = images(torch.randn(6, 8)) @ texts(torch.randn(6, 5)).T
F.cross_entropy(logits, torch.arange(6)).backward()  # raises: RuntimeError
opt.step()
