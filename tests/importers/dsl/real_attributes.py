"""Prints importers/dsl/runtime/real_attributes.inc. Run it in the `tensorflow` environment.

A row lists every attribute that an object of a real class may have: what `dir` shows, and what its methods
assign to `self`.
"""

from __future__ import annotations

import ast
import builtins
import collections
import inspect
import re
import textwrap
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.utils import tracking

ENGINE = Path(__file__).parents[3] / "importers" / "dsl"


def attributes(sample: Any) -> set[str]:
    """`sample` is a class, or an object that shows more than its class does."""
    kind = sample if isinstance(sample, type) else type(sample)
    names = set(dir(sample))
    for ancestor in kind.__mro__:
        if ancestor.__module__.startswith(("keras", "tensorflow")):
            try:
                source = inspect.getsource(ancestor)
            except (OSError, TypeError):
                continue
            for node in ast.walk(ast.parse(textwrap.dedent(source))):
                match node:
                    case ast.Attribute(value=ast.Name(id="self"), ctx=ast.Store()):
                        names.add(node.attr)
    return names


def keras_classes() -> Iterator[tuple[str, str, Any]]:
    bound = " ".join(path.read_text() for path in sorted((ENGINE / "keras").rglob("*.cpp")))
    yield "keras.Variable", "object", keras.Variable(1.0)
    yield "keras.layers.Layer", "object", keras.layers.Layer()
    yield "keras.Model", "keras.layers.Layer", keras.Model
    yield "keras.models.Functional", "keras.Model", type(keras.Model(given := keras.Input((1,)), given))
    for kind in ("List", "Dict", "Set"):
        yield f"types.Tracked{kind}", kind.lower(), getattr(tracking, f"Tracked{kind}")
    yield "keras.KerasTensor", "object", keras.KerasTensor
    yield "keras.Sequential", "keras.Model", keras.Sequential
    for name, layer in sorted(vars(keras.layers).items()):
        is_layer = isinstance(layer, type) and issubclass(layer, keras.Layer) and layer is not keras.Layer
        if is_layer and name == layer.__name__ and re.search(rf"\b{re.sub(r'[123]D.*', '', name)}", bound):
            yield f"keras.layers.{name}", "keras.layers.Layer", layer
    for path in (
        "losses.Loss",
        "metrics.Metric",
        "callbacks.Callback",
        "optimizers.Optimizer",
        "optimizers.schedules.LearningRateSchedule",
        "initializers.Initializer",
        "regularizers.Regularizer",
        "constraints.Constraint",
        "utils.PyDataset",
    ):
        found = keras
        for part in path.split("."):
            found = getattr(found, part)
        yield f"keras.{path}", "object", found
    for name, kind in sorted(vars(keras.optimizers).items()):
        if isinstance(kind, type) and keras.Optimizer in kind.__mro__[1:] and name in bound:
            yield f"keras.optimizers.{name}", "keras.optimizers.Optimizer", kind


def classes() -> Iterator[tuple[str, str, Any]]:
    """The path in the Library, the row that it adds to, and a sample."""
    yield "object", "", object
    for kind in (int, float, str, bytes, list, tuple, dict, set, range, type):
        yield kind.__name__, "object", kind
    yield "bool", "int", bool
    yield "types.NoneType", "object", type(None)
    yield "types.function", "object", types.FunctionType
    yield "types.method", "types.function", types.MethodType
    yield "types.generator", "object", types.GeneratorType
    yield "types.namedtuple", "tuple", collections.namedtuple("Empty", [])
    yield "np.ndarray", "object", np.ndarray
    for name in ("float32", "float64", "int32", "int64"):
        yield f"np.{name}", "np.ndarray", getattr(np, name)
    yield "types.EagerTensor", "object", tf.constant(1.0)
    yield (
        "types.SymbolicTensor",
        "types.EagerTensor",
        tf.function(lambda: 1.0).get_concrete_function().outputs[0],
    )
    with tf.Graph().as_default():
        symbolic = tf.constant(1.0)
    yield "types.SymbolicTensor", "types.EagerTensor", symbolic
    yield "types.ResourceVariable", "object", tf.Variable(1.0)
    yield "tf.TensorShape", "object", tf.TensorShape
    yield "tf.IndexedSlices", "object", tf.IndexedSlices
    yield "tf.GradientTape", "object", tf.GradientTape
    yield "tf.Module", "object", tf.Module()
    yield from keras_classes()


def main() -> None:
    rows = [(path, base, attributes(sample)) for path, base, sample in classes()]
    exceptions = (OSError, ImportError, AttributeError, StopIteration, SystemExit, tf.errors.OpError)
    rows.append(("BaseException", "object", set().union(*map(attributes, exceptions))))
    rows.append(("builtins", "", {*dir(builtins), "__builtins__", "__file__"} - {"_"}))
    known: dict[str, set[str]] = {"": set()}
    print("// Written by tests/importers/dsl/real_attributes.py. Do not edit.")
    for path, base, names in rows:
        known[path] = names | known[base]
        text = " ".join(sorted(names - known[base]))
        lines = textwrap.wrap(text, 104, break_long_words=False) or [""]
        head, body = f'{{"{path}", "{base}",', "\n".join(f' " {line} "' for line in lines)
        print(f"{head}{body}}}," if len(head + body) < 108 else f"{head}\n{body}}},")


if __name__ == "__main__":
    main()
