"""Describes and measures tensors, unseen by tapes and by the recorder's own hooks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .._core.stats import Measurement, array_stats, short
from .._core.writer import Record
from . import private
from .private import EagerTensor


@dataclass(eq=False)
class Unknown:
    """Stands in a replay for a tensor that could not be computed."""

    dtype: Any
    shape: Any


def is_variable(thing: Any) -> bool:
    """True for TensorFlow's variables and for Keras's, which wrap them."""
    return isinstance(thing, tf.Variable) or private.wraps_variable(thing)


def copies_of(variable: Any) -> list[Any]:
    """TensorFlow's plain variables behind one: under `tf.distribute`, one for each replica."""
    inner = variable if isinstance(variable, tf.Variable) else variable.value
    return list(inner.values) if isinstance(inner, tf.distribute.DistributedValues) else [inner]


def handle_of(variable: Any) -> Any:
    try:
        return variable.handle
    except ValueError:  # a distributed variable, outside its replicas
        return copies_of(variable)[0].handle


def is_tensor(thing: Any) -> bool:
    return isinstance(thing, EagerTensor | Unknown)


def is_floating(tensor: Any) -> bool:
    """A variant counts, as it holds the elements of a `TensorArray`."""
    dtype = tensor.dtype
    return bool(dtype.is_floating or dtype.is_complex or dtype == tf.variant)


def is_handle(tensor: Any) -> bool:
    return bool(tensor.dtype == tf.resource)


def flatten(structure: Any) -> list[Any]:
    """The leaves in the order of `tape.gradient`. A sparse or ragged tensor counts as its values."""
    leaves = []
    for leaf in tf.nest.flatten(structure):
        while isinstance(leaf, tf.SparseTensor | tf.RaggedTensor):
            leaf = leaf.values
        leaves.append(leaf)
    return leaves


def shape_of(tensor: Any) -> list[int]:
    if isinstance(tensor, EagerTensor):
        return list(private.extents(tensor))
    shape = tf.TensorShape(tensor.shape)
    return [-1 if extent is None else extent for extent in shape] if shape.rank else []


def describe(tensor: Any, stats: Measurement = ()) -> Record:
    """The fields of a value."""
    dtype = tensor.dtype
    value: Record = {"dtype": dtype.name, "shape": shape_of(tensor)}
    if not is_floating(tensor):
        value["domain"] = "boolean" if dtype.is_bool else "text" if dtype == tf.string else "integer"
    if stats := stats or measure(tensor):
        value["stats"] = stats
    return value


def measure(tensor: Any) -> Measurement:
    if isinstance(tensor, tf.IndexedSlices):
        return _measure_rows(tensor)
    if not isinstance(tensor, EagerTensor) or tensor.dtype in (tf.variant, tf.resource, tf.string):
        return ()
    return array_stats(np.asarray(private.as_array(tensor)))


def _measure_rows(slices: Any) -> Measurement:
    """Measures the dense tensor that some rows stand for, without making it."""
    if not isinstance(slices.values, EagerTensor) or slices.dense_shape is None:
        return measure(slices.values)
    rows = private.as_array(slices.values)
    distinct, positions = np.unique(private.as_array(slices.indices), return_inverse=True)
    summed = np.zeros((len(distinct), *rows.shape[1:]), np.result_type(rows.dtype, np.float32))
    with np.errstate(all="ignore"):
        np.add.at(summed, positions, rows)
    stats = array_stats(summed)
    size = math.prod(private.as_array(slices.dense_shape).tolist())
    if not stats or size <= stats.size:
        return stats
    return stats._replace(
        size=size,
        zeros=stats.zeros + size - stats.size,
        min=min(stats.min, 0),
        max=max(stats.max, 0),
        mean=short(stats.mean * stats.size / size),
    )
