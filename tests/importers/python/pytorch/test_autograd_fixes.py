"""The fixes for faults of grad mode, leaves, freed graphs and in-place ops.

Each program is written as a diff: a line with `-` goes, and one with `+` comes.
"""

import pytest

from forking import program
from harness.fixes import first_fix, mended

SET_UP = """
net = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Linear(4, 1))
x, y = torch.randn(6, 3), torch.randn(6, 1)
"""

GRAD_MODE = {
    "a target stays under no_grad": """
 opt = torch.optim.SGD(net.parameters(), 0.1)
+q = net(x)
 with torch.no_grad():
-    q = net(x)
     target = y + 0.9 * net(2 * x)
 F.mse_loss(q, target).backward()
""",
    "both branches leave": """
 def distance(a, b):
-    with torch.no_grad(), torch.autocast("cpu", enabled=False):
+    with torch.autocast("cpu", enabled=False):
         left = net(a)
         right = net(b)
     return (left * right).square().mean()
 distance(x, 2 * x).backward()
""",
    "other callers of a decorated function keep no_grad": """
-@torch.no_grad()
 def predict(rows):
     return net(rows)
-print(predict(x).numpy())
+with torch.no_grad():
+    print(predict(x).numpy())
 F.mse_loss(predict(x), y).backward()
""",
    "a switch in an evaluation becomes a decorator": """
+@torch.no_grad()
 def validate():
-    torch.set_grad_enabled(False)
     return net(x).mean().item()
 validate()
 F.mse_loss(net(x), y).backward()
""",
    "a switch at the top level becomes a block": """
-torch.set_grad_enabled(False)
-print(net(x).numpy())
+with torch.no_grad():
+    print(net(x).numpy())
 F.mse_loss(net(x), y).backward()
""",
    "create_graph": """
 x.requires_grad_()
-(slope,) = torch.autograd.grad(net(x).sum(), x, retain_graph=True)
+(slope,) = torch.autograd.grad(net(x).sum(), x, create_graph=True)
 (slope.square().mean() + F.mse_loss(net(x), y)).backward()
""",
    "rsample": """
-action = torch.distributions.Normal(net(x), 0.3).sample()
+action = torch.distributions.Normal(net(x), 0.3).rsample()
 F.mse_loss(action, y).backward()
""",
    "checkpoint": """
 from torch.utils.checkpoint import checkpoint
 opt = torch.optim.SGD(net.parameters(), 0.1)
-h = checkpoint(net[0], x, use_reentrant=True)
+h = checkpoint(net[0], x, use_reentrant=False)
 F.mse_loss(net[2](h), y).backward()
 opt.step()
""",
}

LEAVES = {
    "an input requires its gradient": """
-image = torch.rand(1, 3)
+image = torch.rand(1, 3, requires_grad=True)
 net(image).sum().backward()
 print(image.grad)
""",
    "a batch requires its gradient": """
 for batch in x.split(3):
+    batch.requires_grad_()
     net(batch).sum().backward()
     print(batch.grad.sign())
""",
    "a tensor that an optimizer holds requires its gradient": """
-shift = torch.zeros(3)
+shift = torch.zeros(3, requires_grad=True)
 opt = torch.optim.SGD([shift], 0.1)
 F.mse_loss(net.requires_grad_(False)(x + shift), y).backward()
""",
    "a flag on a module becomes a call": """
 net.head = nn.Linear(1, 1)
 net.requires_grad_(False)
-net.head.requires_grad = True
+net.head.requires_grad_(True)
 opt = torch.optim.SGD(net.parameters(), 0.1)
 F.mse_loss(net(x), y).backward()
 opt.step()
""",
    "a list of weights is updated one by one": """
 params = [torch.ones(3, 1, requires_grad=True), torch.ones(1, requires_grad=True)]
 for step in range(3):
     F.mse_loss(x @ params[0] + params[1], y).backward()
-    params = [p - 0.1 * p.grad for p in params]
+    with torch.no_grad():
+        for p in params:
+            p -= 0.1 * p.grad
+            p.grad = None
""",
    "a late flag moves up": """
+x.requires_grad = True
 loss = net(x).sum()
-x.requires_grad = True
 torch.autograd.grad(loss, x)
""",
    "a test of names finds them under their module": """
 for name, p in net.named_parameters():
-    p.requires_grad = name.startswith("bias")
+    p.requires_grad = "bias" in name
 opt = torch.optim.SGD([p for name, p in net.named_parameters() if "bias" in name], 0.1)
 F.mse_loss(net(x), y).backward()
 opt.step()
""",
    "the head that the optimizer is given thaws": """
 net.requires_grad_(False)
+net[2].requires_grad_(True)
 opt = torch.optim.SGD(net[2].parameters(), 0.1)
 F.mse_loss(net(x), y).backward()
 opt.step()
""",
    "a critic thaws in each round": """
 maker = nn.Linear(3, 3)
 opt, maker_opt = torch.optim.SGD(net.parameters(), 0.1), torch.optim.SGD(maker.parameters(), 0.1)
 for step in range(3):
     opt.zero_grad()
+    net.requires_grad_(True)
     F.mse_loss(net(x), y).backward()
     opt.step()
     net.requires_grad_(False)
     maker_opt.zero_grad()
     net(maker(x)).mean().backward()
     maker_opt.step()
""",
    "a hidden result retains its gradient": """
 h = net[0](x)
+h.retain_grad()
 net[2](h).sum().backward()
 print(h.grad)
""",
    "scaling moves into the parameter": """
-w = nn.Parameter(torch.randn(3, 1)) * 0.1
+w = nn.Parameter(torch.randn(3, 1) * 0.1)
 F.mse_loss(x @ w, y).backward()
 print(w.grad)
""",
    "a leaf is made after its scaling": """
-w = 0.1 * torch.randn(3, 1, requires_grad=True)
+w = (0.1 * torch.randn(3, 1)).requires_grad_()
 F.mse_loss(x @ w, y).backward()
 print(w.grad)
""",
    "a leaf is made after its view": """
-w = torch.ones(3, requires_grad=True)
-w = w.view(3, 1)
+w = torch.ones(3)
+w = w.view(3, 1).requires_grad_()
 F.mse_loss(x @ w, y).backward()
 print(w.grad)
""",
    "updates share one block and clear their gradients": """
 w, b = torch.ones(3, 1, requires_grad=True), torch.ones(1, requires_grad=True)
 for step in range(3):
     F.mse_loss(x @ w + b, y).backward()
-    w = w - 0.1 * w.grad
-    b = b - 0.1 * b.grad
+    with torch.no_grad():
+        w -= 0.1 * w.grad
+        b -= 0.1 * b.grad
+        w.grad = None
+        b.grad = None
""",
    "an update that is unrecorded and cleared only goes in place": """
 w = torch.ones(3, 1, requires_grad=True)
 for step in range(3):
     F.mse_loss(x @ w, y).backward()
     with torch.no_grad():
-        w = w - 0.1 * w.grad
+        w -= 0.1 * w.grad
     w.grad.zero_()
""",
}

SHARED_GRAPHS = {
    "both parts of a state are detached": """
 lstm, state = nn.LSTM(3, 1), None
 opt = torch.optim.SGD(lstm.parameters(), 0.1)
 for step in range(3):
     out, state = lstm(x, state)
     opt.zero_grad()
     F.mse_loss(out, y).backward()
     opt.step()
+    state = tuple(part.detach() for part in state)
""",
    "a module's own state is detached in place of retain_graph": """
 class Memory(nn.Module):
     def __init__(self):
         super().__init__()
         self.cell, self.h = nn.RNNCell(3, 1), None
     def forward(self, rows):
         self.h = self.cell(rows, self.h)
         return self.h
 memory = Memory()
 opt = torch.optim.SGD(memory.parameters(), 0.1)
 for step in range(3):
     opt.zero_grad()
-    F.mse_loss(memory(x), y).backward(retain_graph=True)
+    F.mse_loss(memory(x), y).backward()
     opt.step()
+    memory.h = memory.h.detach()
""",
    "a dropped detach is assigned": """
 cell, h = nn.RNNCell(3, 1), torch.zeros(6, 1)
 opt = torch.optim.SGD(cell.parameters(), 0.1)
 for step in range(3):
-    h.detach()
+    h = h.detach()
     h = cell(x, h)
     opt.zero_grad()
     F.mse_loss(h, y).backward()
     opt.step()
""",
    "what trains is computed in each step": """
 opt = torch.optim.SGD(net.parameters(), 0.1)
-features = net[1](net[0](x))
 for step in range(3):
     opt.zero_grad()
+    features = net[1](net[0](x))
     F.mse_loss(net[2](features), y).backward()
     opt.step()
""",
    "a module's cache is computed in every call": """
 class Squashed(nn.Module):
     def __init__(self):
         super().__init__()
         self.w, self.cache = nn.Parameter(torch.ones(3, 1)), None
     def forward(self, rows):
-        if self.cache is None:
-            self.cache = self.w.tanh()
+        self.cache = self.w.tanh()
         return rows @ self.cache
 layer = Squashed()
 opt = torch.optim.SGD(layer.parameters(), 0.1)
 for step in range(3):
     opt.zero_grad()
     F.mse_loss(layer(x), y).backward()
     opt.step()
""",
    "what no optimizer trains becomes data": """
 opt = torch.optim.SGD(net[2].parameters(), 0.1)
-features = net[1](net[0](x))
+with torch.no_grad():
+    features = net[1](net[0](x))
 for step in range(3):
     opt.zero_grad()
     F.mse_loss(net[2](features), y).backward()
     opt.step()
""",
    "a discriminator's pass stops at the fake": """
 maker = nn.Sequential(nn.Linear(3, 3), nn.Tanh())
 opt, maker_opt = torch.optim.SGD(net.parameters(), 0.1), torch.optim.SGD(maker.parameters(), 0.1)
 fake = maker(x)
-net(fake).square().mean().backward()
+net(fake.detach()).square().mean().backward()
 opt.step()
 (net(fake) - 1).square().mean().backward()
 maker_opt.step()
""",
    "two passes share a graph": """
 out = net(x)
-F.mse_loss(out, y).backward()
+F.mse_loss(out, y).backward(retain_graph=True)
 out.abs().mean().backward()
""",
    "one optimizer steps after both passes": """
 opt = torch.optim.SGD(net.parameters(), 0.1)
 out = net(x)
 F.mse_loss(out, y).backward(retain_graph=True)
-opt.step()
 out.abs().mean().backward()
+opt.step()
""",
    "a second optimizer gets a new forward pass": """
 actor = nn.Linear(3, 3)
 opt, actor_opt = torch.optim.SGD(net.parameters(), 0.1), torch.optim.SGD(actor.parameters(), 0.1)
 value = net(actor(x))
-F.mse_loss(value, y).backward(retain_graph=True)
+F.mse_loss(value, y).backward()
 opt.step()
 actor_opt.zero_grad()
+value = net(actor(x))
 (-value.mean()).backward()
 actor_opt.step()
""",
}

IN_PLACE = {
    "an operator": """
 gate = net(x).sigmoid()
-gate *= 1 + y
+gate = gate * (1 + y)
 gate.sum().backward()
""",
    "a chain of methods": """
 gate = net(x).sigmoid()
-gate.mul_(2).add_(1)
+gate = gate.mul(2).add(1)
 gate.sum().backward()
""",
    "a layer's flag": """
-block = nn.Sequential(net, nn.Tanh(), nn.ReLU(True))
+block = nn.Sequential(net, nn.Tanh(), nn.ReLU())
 block(x).sum().backward()
""",
    "a function's flag": """
-F.leaky_relu(net(x).tanh(), inplace=True).sum().backward()
+F.leaky_relu(net(x).tanh()).sum().backward()
""",
    "an item": """
 gate = net(x).sigmoid()
+gate = gate.clone()
 gate[0] = 0.0
 gate.sum().backward()
""",
    "a buffer that a recurrence reads": """
 h = torch.ones(3, 3)
 for t in range(1, 3):
-    h[t] = net(h[t - 1]).tanh()
+    h[t] = net(h[t - 1].clone()).tanh()
 h.sum().backward()
""",
    "a helper that writes for its caller": """
 def mask(gate):
     gate[0] = 0.0
-gate = net(x).sigmoid()
+gate = net(x).sigmoid().clone()
 mask(gate)
 gate.sum().backward()
""",
    "a view": """
-gate = net(x).sigmoid()
+gate = net(x).sigmoid().clone()
 first = gate[:2]
 first.mul_(0.5)
 gate.sum().backward()
""",
}

MEANT = {
    "a teacher": """
 teacher = nn.Linear(3, 1)
 opt = torch.optim.SGD([*net.parameters(), *teacher.parameters()], 0.1)
 with torch.no_grad():
     target = teacher(x)
 F.mse_loss(net(x), target).backward()
 opt.step()
""",
    "a backbone that stays in eval": """
 backbone = nn.Linear(3, 3)
 opt = torch.optim.SGD([*net.parameters(), *backbone.parameters()], 0.1)
 backbone.eval()
 with torch.no_grad():
     features = backbone(x)
 F.mse_loss(net(features), y).backward()
 opt.step()
""",
    "a switch with a condition": """
 training = False
 with torch.set_grad_enabled(training):
     out = net(x)
 F.mse_loss(out, y).backward()
""",
    "a model that is frozen whole": """
 net.requires_grad_(False)
 opt = torch.optim.SGD(net.parameters(), 0.1)
 F.mse_loss(net(x), y).backward()
""",
}

CHANGES = GRAD_MODE | LEAVES | SHARED_GRAPHS | IN_PLACE


def side_of(change, sign):
    lines = [line[1:] for line in change.splitlines() if line.startswith((" ", sign))]
    return program(SET_UP) + "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", CHANGES)
def test_the_suggested_edit_mends_the_program(name, tmp_path):
    assert mended(side_of(CHANGES[name], "-"), tmp_path) == side_of(CHANGES[name], "+")


@pytest.mark.parametrize("name", MEANT)
def test_what_may_be_meant_gets_no_edit(name, tmp_path):
    assert first_fix(side_of(MEANT[name], "-"), tmp_path) is None
