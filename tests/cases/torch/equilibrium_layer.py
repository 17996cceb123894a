import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


class Equilibrium(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix, self.inject = nn.Linear(6, 6, bias=False), nn.Linear(4, 6)

    def cell(self, z, x):
        return torch.tanh(0.5 * self.mix(z) + self.inject(x))

    def forward(self, x):
        with torch.no_grad():
            z = torch.zeros(len(x), 6)
            for _ in range(15):
                z = self.cell(z, x)
        z = self.cell(z, x)
        start = z.detach().requires_grad_()
        image = self.cell(start, x)

        def solve_adjoint(gradient):
            total = gradient
            for _ in range(10):
                total = gradient + torch.autograd.grad(image, start, total, retain_graph=True)[0]
            return total

        z.register_hook(solve_adjoint)
        return z


model = nn.Sequential(Equilibrium(), nn.Linear(6, 2))
opt = torch.optim.Adam(model.parameters())
for step in range(3):
    opt.zero_grad()
    F.cross_entropy(model(torch.randn(8, 4)), torch.randint(2, (8,))).backward()
    opt.step()
