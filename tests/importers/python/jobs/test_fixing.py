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


def fix(folder, source):
    (folder / "train.py").write_text(source)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return whygrad("run", "--fix", "--", sys.executable, "train.py", cwd=folder, env=environment)


def test_an_unseeded_job_is_fixed_and_keeps_its_checkpoints(tmp_path):
    done = fix(tmp_path, SAVING)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "train.py").read_text() == SAVING.replace(".detach()", "")
    assert "the first loss could not be compared" in done.stderr
    for saved in (path.name for path in (tmp_path / "start").iterdir()):
        assert len({(tmp_path / name / saved).read_bytes() for name in ("start", "latest", "final")}) == 1
    assert (tmp_path / "final" / "state.npy").read_bytes().endswith(bytes(4))  # the first run's 0.0


def test_an_edit_that_leaves_the_gradient_zero_is_rejected(tmp_path):
    done = fix(tmp_path, DEAD)
    assert "trial 1" in done.stderr
    assert (done.returncode, (tmp_path / "train.py").read_text()) == (1, DEAD)
