"""Prints the median seconds of one piece of work in PyTorch or Keras, after a run to warm up.

usage: peers.py WORK CLOCK ROUNDS [FILE]
"""

import statistics
import sys
import time
from pathlib import Path


def small_ops():
    import torch

    w = torch.full((8,), 0.01, requires_grad=True)

    def step():
        h = torch.ones(8)
        for _ in range(5000):
            h = torch.tanh(h) + w
        torch.autograd.grad(h.sum(), w)

    return step


def dense():
    import torch

    weights = [(torch.randn(1024, 1024) * 0.044).requires_grad_() for _ in range(8)]
    x = torch.randn(256, 1024)

    def step():
        h = x
        for w in weights:
            h = torch.relu(h @ w)
        gradients = torch.autograd.grad((h * h).mean(), weights)
        with torch.no_grad():
            for w, gradient in zip(weights, gradients):
                w.sub_(0.001 * gradient)

    return step


def keras_model(file):
    import keras
    import tensorflow as tf

    model = keras.models.model_from_json(Path(file).read_text())
    images, labels = tf.random.normal([2, 224, 224, 3]), tf.constant([1, 2])

    def step():
        with tf.GradientTape() as tape:
            scores = model(images, training=True)
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(labels, scores))
        tape.gradient(loss, model.trainable_variables)

    return step


def main(work, clock_name, rounds, *arguments):
    step = {each.__name__: each for each in (small_ops, dense, keras_model)}[work](*arguments)
    clock = getattr(time, clock_name)
    step()
    times = []
    for _ in range(int(rounds)):
        start = clock()
        step()
        times.append(clock() - start)
    print(statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
