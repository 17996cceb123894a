import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(0)


def greedy_match(cost):
    cost, pairs = cost.copy(), []
    for _ in range(cost.shape[1]):
        row, column = np.unravel_index(cost.argmin(), cost.shape)
        pairs.append((row, column))
        cost[row, :] = cost[:, column] = np.inf
    return np.array(pairs).T


queries = nn.Embedding(6, 16)
decoder = nn.TransformerDecoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
box_head, class_head = nn.Linear(16, 4), nn.Linear(16, 2)
modules = nn.ModuleList([queries, decoder, box_head, class_head])
opt = torch.optim.AdamW(modules.parameters(), lr=1e-3)
for step in range(3):
    memory, truth = torch.randn(1, 10, 16), torch.rand(3, 4)
    hidden = decoder(queries.weight[None], memory)[0]
    boxes = box_head(hidden).sigmoid()
    rows, columns = greedy_match(torch.cdist(boxes, truth, p=1).detach().numpy())
    rows, columns = torch.as_tensor(rows), torch.as_tensor(columns)
    present = torch.zeros(6, dtype=torch.long)
    present[rows] = 1
    loss = F.l1_loss(boxes[rows], truth[columns]) + F.cross_entropy(class_head(hidden), present)
    opt.zero_grad()
    loss.backward()
    opt.step()
