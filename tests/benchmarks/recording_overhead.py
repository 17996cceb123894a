"""Times a ResNet-18 training step plain, recorded, in the cheap mode, and under `detect_anomaly`.

usage: recording_overhead.py ROUNDS

The variants take turns in one process, on one thread. It prints, as JSON, each one's median CPU time and the
median of the rounds' ratios to the plain step.
"""

import contextlib
import json
import random
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import torch
import torchvision

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "importers" / "python"))

from whygrad._core.settings import Settings
from whygrad._startup import Recorders

WARM_STEPS = 1  # the first step under a recorder also names the parameters and parses this file


@contextlib.contextmanager
def recorded(full):
    with tempfile.TemporaryDirectory() as folder:
        recorders = Recorders(Settings(folder, steps=1000 if full else WARM_STEPS))
        try:
            yield recorders.recordings[0].window
        finally:
            recorders.close()


@contextlib.contextmanager
def cheap():
    with recorded(full=False) as window:
        # As in a long run, where few steps are kept.
        review = window.review
        window.review = lambda asker, gradients: review(asker, gradients) and window.full
        yield


def detect_anomaly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.autograd.detect_anomaly()


VARIANTS = {
    "plain": contextlib.nullcontext,
    "recorded": lambda: recorded(full=True),
    "cheap mode": cheap,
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


def seconds(variant, step):
    with variant():
        for _ in range(WARM_STEPS + 1):
            start = time.process_time()
            step()
        return time.process_time() - start


def main(rounds):
    torch.set_num_threads(1)
    step = make_step()
    step()
    shuffled = random.Random(0).sample  # a step runs faster or slower after some variants than others
    orders = [shuffled(list(VARIANTS), len(VARIANTS)) for _ in range(rounds)]
    times = [{name: seconds(VARIANTS[name], step) for name in order} for order in orders]
    figures = {
        name: {
            "seconds": statistics.median(each[name] for each in times),
            "ratio": statistics.median(each[name] / each["plain"] for each in times),
        }
        for name in VARIANTS
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(int(sys.argv[1]))
