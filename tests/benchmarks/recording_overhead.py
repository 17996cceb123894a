"""Times training steps with and without the recorder.

usage: recording_overhead.py resnet18|trainer ROUNDS

The variants take turns in one process, on one thread, in a new order each round. A turn is a first step and
then the timed ones, in CPU time of the whole process. Ratios are taken within a round, since a machine's
speed drifts.

It prints JSON: each variant's median time, and the median of its ratios with a 95% confidence interval.
"""

import contextlib
import ctypes
import itertools
import json
import math
import random
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "importers" / "python"))

import whygrad

# After the full recording, one step in eight is also kept in the trace, which costs more.
WATCHED_STEPS = 8


class Turn(NamedTuple):
    first: float  # under a recorder this step also names the parameters and parses this file
    later: float


@contextlib.contextmanager
def recorded(steps):
    with whygrad.record(steps=steps) as run:
        yield
    run.assert_healthy()  # a recorder that gave up would be quick


def detect_anomaly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.autograd.detect_anomaly()


def resnet18():
    """A job returns its variants with their timed steps, and what trains and calls `tick` between steps."""
    import torchvision

    model = torchvision.models.resnet18()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    images = torch.randn(8, 3, 128, 128)

    def train(steps, tick):
        tick()
        for _ in range(steps):
            loss = torch.nn.functional.cross_entropy(model(images), torch.randint(1000, (8,)))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            tick()

    return {"recorded": (lambda: recorded(steps=3), 2), "detect_anomaly": (detect_anomaly, 2)}, train


def trainer():
    import transformers

    class Clock(transformers.TrainerCallback):
        def __init__(self, tick):
            self.on_train_begin = self.on_step_end = lambda *args, **kwargs: tick()

    config = transformers.LlamaConfig(
        vocab_size=1024, hidden_size=128, intermediate_size=352, num_hidden_layers=4, num_attention_heads=4
    )
    model = transformers.LlamaForCausalLM(config)
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(1024, (64, 128))]

    def train(steps, tick):
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
            quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True}
            arguments = transformers.TrainingArguments(
                folder, per_device_train_batch_size=4, max_steps=steps, use_cpu=True, **quiet
            )
            transformers.Trainer(model, arguments, train_dataset=rows, callbacks=[Clock(tick)]).train()

    return {}, train


def take_turn(variant, train):
    context, timed_steps = variant
    ticks = []
    with context():
        train(1 + timed_steps, lambda: ticks.append(time.process_time()))
    first, *later = (end - start for start, end in itertools.pairwise(ticks))
    return Turn(first, statistics.mean(later))


def summary(ratios):
    """The interval lies between two order statistics, so it assumes nothing about the noise."""
    ratios = sorted(ratios)
    outside = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios)) - 0.5))
    return {"ratio": statistics.median(ratios), "interval": [ratios[outside], ratios[-1 - outside]]}


def keep_freed_memory():
    """Or glibc hands it back at whim, and a step pays for anything from no page faults to 15,000."""
    trim_threshold, mmap_threshold = -1, -3
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(trim_threshold, 1 << 30)
    mallopt(mmap_threshold, 1 << 25)


def main(job, count):
    keep_freed_memory()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    variants, train = job()
    variants["plain"] = contextlib.nullcontext, WATCHED_STEPS
    variants["watched"] = lambda: recorded(steps=1), WATCHED_STEPS
    take_turn(variants["plain"], train)
    shuffled = random.Random(0).sample  # a step runs faster or slower after some variants than others
    orders = [shuffled(list(variants), len(variants)) for _ in range(count)]
    rounds = [{name: take_turn(variants[name], train) for name in order} for order in orders]
    figures = {
        name: {
            "seconds": statistics.median(turns[name].later for turns in rounds),
            **summary(turns[name].later / turns["plain"].later for turns in rounds),
            "first step": summary(turns[name].first / turns["plain"].first for turns in rounds),
        }
        for name in variants
    }
    if "detect_anomaly" in variants:
        figures["recorded against detect_anomaly"] = summary(
            turns["recorded"].later / turns["detect_anomaly"].later for turns in rounds
        )
    print(json.dumps(figures))


if __name__ == "__main__":
    main({"resnet18": resnet18, "trainer": trainer}[sys.argv[1]], int(sys.argv[2]))
