import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
model = nn.Sequential(nn.Embedding(20, 8), nn.TransformerEncoder(layer, 2), nn.Flatten(), nn.Linear(40, 3))
opt = torch.optim.AdamW(model.parameters(), lr=1e-3)
schedule = torch.optim.lr_scheduler.LinearLR(opt, 0.1, total_iters=3)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**20)
data = TensorDataset(torch.randint(20, (64, 5)), torch.randint(3, (64,)))

for index, (ids, y) in enumerate(DataLoader(data, batch_size=4, shuffle=True)):
    with torch.autocast("cpu", dtype=torch.float16):
        loss = F.cross_entropy(model(ids), y) / 2
    scaler.scale(loss).backward()
    if index % 2 == 1:
        scaler.unscale_(opt)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(opt)
        scaler.update()
        opt.zero_grad(set_to_none=False)
        print(index, loss.item(), scaler.get_scale())
model.eval()
with torch.no_grad():
    print(model(data.tensors[0]).sum().item())
