"""Jobs that measure themselves, to be run with and without `whygrad run`.

usage: jobs.py NAME FILE

The figure goes to FILE, as JSON.
"""

import contextlib
import ctypes
import json
import sys
import time
from pathlib import Path


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak_growth(train):
    """Of the resident size. The imports are left out, as they would flatter the ratio."""
    mmap_threshold = -3
    ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 16)  # so that a freed tensor stops being resident
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    train()
    return megabytes("VmHWM") - before


def keras_fit():
    import keras
    import numpy as np

    keras.utils.set_random_seed(0)
    kinds = [lambda: keras.layers.Conv2D(32, 1), keras.layers.BatchNormalization, keras.layers.ReLU]
    body = [make() for make in 8 * kinds]
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(1)]
    model = keras.Sequential([keras.Input((64, 64, 3)), *body, *head])
    model.compile("sgd", "mse")
    images = np.random.rand(128, 64, 64, 3).astype("float32")
    return peak_growth(lambda: model.fit(images, np.ones(128), batch_size=32, verbose=0))


def llama(**sizes):
    import torch
    import transformers

    torch.manual_seed(0)
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(use_cache=False, **sizes))


def bfloat16_transformer():
    """Its largest tensors are attention scores, masked with the lowest bfloat16."""
    import torch

    sizes = {"hidden_size": 128, "intermediate_size": 352, "num_hidden_layers": 2, "num_attention_heads": 8}
    model = llama(vocab_size=4096, attn_implementation="eager", **sizes).bfloat16()
    optimizer = torch.optim.AdamW(model.parameters())

    def train():
        for tokens in torch.randint(4096, (4, 1, 1024)):
            model(tokens, labels=tokens).loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    return peak_growth(train)


def device_reads():
    """In each step."""
    import torch

    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "importers" / "python" / "pytorch"))
    import device

    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 32, "num_attention_heads": 2}
    model = llama(vocab_size=128, **sizes)
    optimizer = torch.optim.AdamW(model.parameters())
    device.count_reads()
    counts = []
    for tokens in torch.randint(128, (64, 2, 32)):
        device.reads.clear()
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        counts.append(device.reads.total())
    return counts


def early_ops(grad_mode):
    import torch

    torch.set_num_threads(1)
    x = torch.randn(8)
    start = time.process_time()
    with grad_mode:
        for _ in range(150_000):
            x = torch.tanh(x) + 0.1
    seconds = time.process_time() - start
    (torch.ones(8, requires_grad=True) * x).sum().backward()
    return seconds


def ops_under_no_grad():
    import torch

    return early_ops(torch.no_grad())


def ops_on_data():
    return early_ops(contextlib.nullcontext())


JOBS = (keras_fit, bfloat16_transformer, device_reads, ops_under_no_grad, ops_on_data)

if __name__ == "__main__":
    job = {each.__name__: each for each in JOBS}[sys.argv[1]]
    Path(sys.argv[2]).write_text(json.dumps(job()))
