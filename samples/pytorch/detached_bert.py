# A small BERT whose encoder is cut off in the middle of the run. It needs `transformers`.
import torch
import torch.nn.functional as F
from torch import nn
from transformers import BertConfig, BertModel


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        config = BertConfig(vocab_size=50, hidden_size=48, num_hidden_layers=4, intermediate_size=96)
        self.bert = BertModel(config, add_pooling_layer=False)
        self.head = nn.Linear(48, 3)

    def forward(self, tokens, probing):
        hidden = self.bert(tokens)[0]
        pooled = hidden[:, 0]
        if probing:
            pooled = pooled.detach()
        return self.head(pooled)


torch.manual_seed(0)
model = Classifier()
optimizer = torch.optim.AdamW(model.parameters(), 3e-4)
for step in range(200):
    tokens = torch.randint(0, 50, (16, 8))
    logits = model(tokens, probing=step >= 70)
    loss = F.cross_entropy(logits, tokens[:, 1] % 3)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
