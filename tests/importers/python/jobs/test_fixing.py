"""`whygrad run --fix` on PyTorch jobs, whose savers and workers are native code."""

import os
import sys

from harness.command import whygrad

SAVING = """\
import os, numpy, torch
from safetensors.torch import load_file, save_file

@torch.jit.script
def halved(x):
    return x / 2

def save(name):
    who = torch.tensor(float(bool(os.environ["WHYGRAD_TRIAL"])))
    os.makedirs(name, exist_ok=True)
    torch.save(who, f"{name}/state.pt")
    save_file({"who": who}, f"{name}/state.safetensors")
    numpy.save(f"{name}/state.npy", who.numpy())
    assert torch.load(f"{name}/state.pt") == load_file(f"{name}/state.safetensors")["who"] == who

encoder, head = torch.nn.Linear(3, 3), torch.nn.Linear(3, 1)
optimizer = torch.optim.SGD([*encoder.parameters(), *head.parameters()], lr=0.01)
save("start")
try:
    for x in torch.utils.data.DataLoader(torch.randn(32, 3), batch_size=4, num_workers=1):
        optimizer.zero_grad()
        loss = head(encoder(halved(x)).detach()).pow(2).mean()
        loss.backward()
        optimizer.step()
        save("latest")
finally:
    save("final")
"""

DEAD = """\
import torch
torch.manual_seed(0)
w, v = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True)
loss = (torch.relu(w.detach() - 5) + v).sum()
loss.backward()
"""

MISPLACED = """\
import torch
torch.manual_seed(0)
x = torch.randn(8, 1)
old = torch.nn.Linear(1, 1)
new = torch.nn.Linear(1, 1)
optimizer = torch.optim.SGD(old.parameters(), lr=0.1)
for step in range(40):
    optimizer.zero_grad()
    (new(x) - x).pow(2).mean().backward()
    optimizer.step()
"""

RANKS = """\
import torch, torch.distributed as dist
dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
encoder, head = torch.nn.Linear(3, 3), torch.nn.Linear(3, 1)
weights = [*encoder.parameters(), *head.parameters()]
optimizer = torch.optim.SGD(weights, lr=0.01)
for weight in weights:
    dist.broadcast(weight.data, 0)
for step in range(6):
    optimizer.zero_grad()
    head(encoder(torch.randn(4, 3)).detach()).pow(2).mean().backward()
    for weight in weights:
        if weight.grad is not None:
            dist.all_reduce(weight.grad)
    optimizer.step()
"""


def fix(folder, source, *launcher):
    (folder / "train.py").write_text(source)
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    return whygrad("run", "--fix", "--", sys.executable, *launcher, "train.py", cwd=folder, env=environment)


def test_an_unseeded_job_is_fixed_and_keeps_its_checkpoints(tmp_path):
    done = fix(tmp_path, SAVING)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "train.py").read_text() == SAVING.replace(".detach()", "")
    assert "the first loss could not be compared" in done.stderr
    for saved in (path.name for path in (tmp_path / "start").iterdir()):
        assert len({(tmp_path / name / saved).read_bytes() for name in ("start", "latest", "final")}) == 1
    assert (tmp_path / "final" / "state.npy").read_bytes().endswith(bytes(4))  # the first run's 0.0


def test_an_optimizer_gets_the_weights_that_train(tmp_path):
    done = fix(tmp_path, MISPLACED)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "train.py").read_text() == MISPLACED.replace("SGD(old", "SGD(new")


def test_a_fix_is_proved_on_two_ranks(tmp_path):
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    done = fix(tmp_path, RANKS, *launcher, "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "train.py").read_text() == RANKS.replace(".detach()", "")
    assert "first loss unchanged" in done.stderr


def test_an_edit_that_leaves_the_gradient_zero_is_rejected(tmp_path):
    done = fix(tmp_path, DEAD)
    assert "trial 1" in done.stderr
    assert (done.returncode, (tmp_path / "train.py").read_text()) == (1, DEAD)
