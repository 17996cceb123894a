"""Records a run of 100,000 steps with 500 parameters, in about a minute.

usage: long_run.py TRACE [STEPS]

A transformer really trains, under the real recorder, in each step that the recorder wants to keep. Computing
the others would take an hour, so they are only reported to its `_core`, as a watched step is, with the latest
figures and some noise. The trace so has the records of a whole run. At three fifths of it, the ReLUs of one
layer die.
"""

import dataclasses
import gc
import random
import shutil
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "importers" / "python"))

from whygrad import _torch
from whygrad._core.settings import Settings
from whygrad._torch.steps import Steps

WIDTH, TOKENS, LAYERS = 16, 50, 31  # with the rest of the model, 31 layers of 16 parameters make 500


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.output = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, x):
        scores = self.query(x) @ self.key(x).transpose(1, 2) / WIDTH**0.5
        return self.output(scores.softmax(-1) @ self.value(x))


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.attention, self.norm2 = nn.LayerNorm(WIDTH), Attention(), nn.LayerNorm(WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens, self.positions = nn.Embedding(TOKENS, WIDTH), nn.Embedding(8, WIDTH)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))
        self.head = nn.Linear(WIDTH, TOKENS)

    def forward(self, tokens):
        return self.head(self.layers(self.tokens(tokens) + self.positions(torch.arange(8))))


class Repeater:
    """Remembers what the latest real step told the recorder, and tells it again."""

    def __init__(self, recording):
        self._recording = recording
        self._keeps_pass, self._keeps_step = recording.review.keeps_pass, recording.review.keeps_step
        recording.review.keeps_pass, recording.review.keeps_step = self._saw_pass, self._saw_step
        self._pass = self._step = None
        self._steps_taken = next(each for each in gc.get_objects() if type(each) is Steps)._taken

    def _saw_pass(self, done):
        self._pass = done
        return self._keeps_pass(done)

    def _saw_step(self, *arguments):
        self._step = arguments
        return self._keeps_step(*arguments)

    def may_repeat(self):
        return self._pass is not None and not self._recording.review.is_due(self._pass.line)

    def repeat(self, step):
        done = self._pass
        # A span keeps only extremes, so a few dozen readings fill it as well as thousands would.
        is_read = step % (step // 500 + 1) == 0
        norms = {key: norm * random.uniform(0.7, 1.4) for key, norm in done.norms.items()} if is_read else {}
        loss = done.loss * random.uniform(0.9, 1.1)
        self._keeps_pass(dataclasses.replace(done, step=step, norms=norms, loss=loss))
        self._recording.query_ended(done.line, kept=False)
        self._keeps_step(*self._step)
        self._steps_taken[self._step[0]] += 1
        self._recording.optimizer_stepped(self._step[0], kept=False)


def train(recording, steps):
    repeater = Repeater(recording)
    model = Transformer()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for step in range(steps):
        if step == steps * 3 // 5:
            nn.init.constant_(model.layers[17].mlp[0].bias, -30)
        elif repeater.may_repeat():
            repeater.repeat(step)
            continue
        tokens = torch.randint(TOKENS, (16, 8))
        loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), (tokens.flatten() + 1) % TOKENS)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def main():
    random.seed(0)
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        recording = _torch.start(Settings(folder))
        train(recording, int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
        recording.close()
        shutil.copy(recording.writer.path, sys.argv[1])


if __name__ == "__main__":
    main()
