"""What each kind of op does to data and to gradients."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .._core.events import Flow
from . import private

SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "VariableShape"}
NUMPY_FUNCTIONS = {"PyFunc", "PyFuncStateless"}
PYTHON_FUNCTIONS = NUMPY_FUNCTIONS | {"EagerPyFunc"}
BOOKKEEPING = {"VarHandleOp", "VarIsInitializedOp", "DestroyResourceOp", "DisableCopyOnRead", "NoOp"}
# The rules of these read only the shapes and dtypes of their floating inputs.
RULE_READS_SHAPES = {
    *("Add", "AddV2", "Sub", "Sum", "Mean", "Cast", "Select", "SelectV2", "AvgPool", "AvgPool3D"),
    *("Reshape", "Squeeze", "ExpandDims", "BroadcastTo", "Tile", "ConcatV2", "Slice", "StridedSlice", "Pad"),
}
# These read each of their two inputs only for the gradient of the other.
BILINEAR = {"Mul", "MatMul", "BatchMatMulV2", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}

# The registry has a rule for each of these, which always gives None.
_ALWAYS_REFUSING = {"Round", "Rint", "Floor", "Ceil", "FloorDiv", "TruncateDiv"}
_WRITE_PREFIXES = ("ResourceScatter", "ResourceApply", "ResourceSparseApply", "ResourceStridedSliceAssign")
_ASSIGNMENTS = {"AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"}
_VARIABLE_READS = {"ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape"}


def writes_variable(op: str) -> bool:
    return op in _ASSIGNMENTS or op.startswith(_WRITE_PREFIXES) or op == "RngReadAndSkip"


def uses_variable(op: str) -> bool:
    return op in _VARIABLE_READS or writes_variable(op)


@functools.cache
def has_side_effects(op: str) -> bool:
    """Writes and random draws. Python functions are left to show whether they are repeatable."""
    definition = private.op_definition(op)
    is_harmless = op in _VARIABLE_READS | PYTHON_FUNCTIONS | {"Assert", "CheckNumerics"}
    return bool(definition is not None and definition.is_stateful and not is_harmless)


def has_traced_rule(op: Any) -> bool:
    """In a graph, the results of a `tf.custom_gradient` pass through such an op."""
    return bool(op.type == "IdentityN" and private.CUSTOM_GRADIENT_ATTRIBUTE in op.node_def.attr)


def token_in(attributes: Any) -> bytes:
    """Of a Python function's op."""
    token = attributes[attributes.index("token") + 1]
    return token.encode() if isinstance(token, str) else bytes(token)


def gradient_rule(op: str) -> Callable[..., Any] | None:
    try:
        rule: Callable[..., Any] | None = private.registered_rule(op)
    except LookupError:
        return None
    return rule


def flow_through(op: str) -> Flow:
    """The flow from a floating input to a floating output. A program may register a rule at any time."""
    if op == "StopGradient":
        return "stop_gradient"
    try:
        rule = private.registered_rule(op)
    except LookupError:
        return "unregistered"
    return "non_differentiable" if rule is None or op in _ALWAYS_REFUSING else "differentiable"
