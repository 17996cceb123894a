"""What an exception of TensorFlow's or Keras's says, and which class of crash it is."""

from __future__ import annotations

import re

import tensorflow as tf

from .._core.events import CrashFault

# Both add the stack, whose source lines are not blanked, and the arguments of each layer, which are data.
_WRAPPING = re.compile(
    r"""\x1b\[\d+m
    | ^\s*Graph\ execution\ error:
    | ^Detected\ at\ node\ .*
    | ^\ *File\ ".*",\ line\ \d+.*(\n\ {4,}\S.*)*
    | ^\s*(Call\ a|A)rguments\ received\ by\ (?s:.*)
    | \{\{function_node\ [^}]*\}\}\ ?""",
    re.MULTILINE | re.VERBOSE,
)
_PRINTED_TENSOR = re.compile(r"(?<=tf\.Tensor\()(?!shape=).*?(?=, shape=)|(?<=numpy=).*?(?=>)", re.DOTALL)
# A kernel that refuses a value quotes it, and often its neighbours. An assertion prints what it is given.
_QUOTED_VALUES = re.compile(
    r"""(?P<lead>
        label\ value\ of\ | indices\[[\d,]*\]\ =\ | [Ii]d\ | value\ )-?\d+
    | (?P<rest>
        Label\ values: | Summarized\ data: | assertion\ failed: | did\ not\ hold(\ element-wise)?[.:]
        | convert\ string: | not\ a\ valid\ \w+: | [Kk]ey:? | indices\[[\d,]*\]\ =(?=\ \[)
        | Could\ not\ parse\ example
        ) (?s:.*)""",
    re.VERBOSE,
)
_NON_FINITE = re.compile(r"\b(Tensor had .*(NaN|Inf)|NaN|Nan in summary|Infinity)\b")
_REFUSED_VALUES = re.compile(r"not invertible|decomposition was not successful|positive definite|converge")
_NO_GRADIENT = re.compile(r"No gradients provided for any variable|None values not supported")
_UNKNOWN_EXTENT = re.compile(r"[(\[](None|\d+),( ?(None|\d+),?)*[)\]]")
_ASSIGNS = re.compile(r"object has no attribute 'assign")
_VALUE_IN_GRAPH = re.compile(
    r"""'SymbolicTensor'\ object\ (has\ no\ attribute\ 'numpy'|cannot\ be\ interpreted\ as\ an\ integer)
    | numpy\(\)\ is\ only\ available\ when\ eager\ execution\ is\ enabled
    | Cannot\ convert\ a\ symbolic\ (tf\.)?Tensor\ .*\ to\ a\ numpy\ array
    | (real\ number|integers\ or\ slices),\ not\ '?SymbolicTensor
    | SymbolicTensor\.__format__""",
    re.VERBOSE,
)
_VARIABLE_IN_GRAPH = re.compile(r"only supports singleton tf\.Variables|create variables on non-first call")
_ESCAPED_GRAPH = re.compile(r"is out of scope and cannot be used here|cannot be accessed from ")


def message_of(error: BaseException) -> str:
    message = _PRINTED_TENSOR.sub("...", _unwrapped(error))
    if isinstance(error, tf.errors.OpError):
        return _QUOTED_VALUES.sub(lambda found: f"{found['lead'] or found['rest'] + ' '}...", message)
    return message


def fault_of(error: BaseException) -> CrashFault | None:
    message = _unwrapped(error)
    if isinstance(error, tf.errors.OpError):
        if _NON_FINITE.search(message):
            return "non_finite"
        return "invalid_values" if _REFUSED_VALUES.search(message) else "other"
    if isinstance(error, AttributeError) and _ASSIGNS.search(message):  # AutoGraph's copy has no `name`
        return "not_a_variable"
    if isinstance(error, tf.errors.OperatorNotAllowedInGraphError) or _VALUE_IN_GRAPH.search(message):
        return "value_in_graph"
    if _VARIABLE_IN_GRAPH.search(message):
        return "variable_in_graph"
    if _ESCAPED_GRAPH.search(message):
        return "escaped_graph"
    if _NO_GRADIENT.search(message):
        return "missing_gradient"
    if "None" in message and "None" not in _UNKNOWN_EXTENT.sub("", message):  # as in `shape=(None, 3)`
        return "other"
    return None


def _unwrapped(error: BaseException) -> str:
    """AutoGraph puts a traceback of its own before the message."""
    cause = getattr(getattr(error, "ag_error_metadata", None), "cause_message", None)
    message = cause.removeprefix(f"{type(error).__name__}: ") if isinstance(cause, str) else str(error)
    return re.sub(r"\n{3,}", "\n\n", _WRAPPING.sub("", message)).strip()
