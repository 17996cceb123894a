"""Times a ResNet-18 training step plain, recorded, in the cheap mode, and under `detect_anomaly`.

usage: recording_overhead.py ROUNDS

The variants take turns in one process, on one thread, in a new order each round. A turn is a first step and
then the timed ones, in CPU time of the whole process. The recorder writes each step to disk before the step
ends, so nothing is left for later. Ratios are taken within a round, since a machine's speed drifts.

It prints JSON: each variant's median time, and the median of its ratios with a 95% confidence interval.
"""

import contextlib
import ctypes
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
import torchvision

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "importers" / "python"))

from whygrad._core.settings import Settings
from whygrad._startup import Recorders

TIMED_STEPS = 2


class Turn(NamedTuple):
    first: float  # under a recorder this step also names the parameters and parses this file
    later: float


@contextlib.contextmanager
def recorded(steps):
    with tempfile.TemporaryDirectory() as folder:
        recorders = Recorders(Settings(folder, steps=steps))
        try:
            yield
        finally:
            recorders.close()
        assert not any(recording.guard.faults for recording in recorders.recordings)


def detect_anomaly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.autograd.detect_anomaly()


VARIANTS = {
    "plain": contextlib.nullcontext,
    "recorded": lambda: recorded(steps=1 + TIMED_STEPS),
    "cheap mode": lambda: recorded(steps=1),  # at its dearest: this early in a run, every step is kept
    "detect_anomaly": detect_anomaly,
}


def make_step():
    torch.manual_seed(0)
    model = torchvision.models.resnet18()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    images, labels = torch.randn(8, 3, 128, 128), torch.randint(1000, (8,))

    def step():
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def seconds_per_step(step, count):
    start = time.process_time()
    for _ in range(count):
        step()
    return (time.process_time() - start) / count


def take_turn(variant, step):
    with variant():
        return Turn(seconds_per_step(step, 1), seconds_per_step(step, TIMED_STEPS))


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


def main(count):
    keep_freed_memory()
    torch.set_num_threads(1)
    step = make_step()
    step()
    shuffled = random.Random(0).sample  # a step runs faster or slower after some variants than others
    orders = [shuffled(list(VARIANTS), len(VARIANTS)) for _ in range(count)]
    rounds = [{name: take_turn(VARIANTS[name], step) for name in order} for order in orders]
    figures = {
        name: {
            "seconds": statistics.median(turns[name].later for turns in rounds),
            **summary(turns[name].later / turns["plain"].later for turns in rounds),
            "first step": summary(turns[name].first / turns["plain"].first for turns in rounds),
        }
        for name in VARIANTS
    }
    figures["recorded against detect_anomaly"] = summary(
        turns["recorded"].later / turns["detect_anomaly"].later for turns in rounds
    )
    print(json.dumps(figures))


if __name__ == "__main__":
    main(int(sys.argv[1]))
