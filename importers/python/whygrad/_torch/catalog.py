"""What PyTorch's functions do to a gradient, where their results do not show it."""

from __future__ import annotations

import enum
import functools
from typing import Any, NamedTuple


class Kind(enum.Enum):
    IGNORED = enum.auto()
    OP = enum.auto()
    ESCAPE = enum.auto()
    READ_GRAD = enum.auto()
    SET_DATA = enum.auto()
    SET_REQUIRES_GRAD = enum.auto()


class Function(NamedTuple):
    name: str
    kind: Kind
    call: str  # how to name it where the user's spelling is unknown


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETACHING = _names("detach detach_ data detach_copy")
COPYING_DATA = _names("tensor new_tensor")  # these read a tensor as they would a list of numbers
COPYING_LISTS = _names("as_tensor asarray new")
UNINITIALISED = _names("empty empty_like empty_strided new_empty new_empty_strided new resize_")
RANDOM_FILLS = _names(
    "uniform_ normal_ random_ exponential_ cauchy_ log_normal_ geometric_ bernoulli_ trunc_normal_ "
    "kaiming_uniform_ kaiming_normal_ xavier_uniform_ xavier_normal_ orthogonal_"
)
OVERWRITING = RANDOM_FILLS | _names("copy_ zero_ fill_ constant_ set_ _foreach_copy_ _foreach_zero_")
SHAPE_OF_FIRST = _names(
    "zeros_like ones_like empty_like full_like rand_like randn_like randint_like "
    "new new_zeros new_ones new_empty new_empty_strided new_full new_tensor"
)
SHAPE_OF_OTHERS = _names("type_as expand_as view_as reshape_as resize_as resize_as_ to")
PAIRED = _names("broadcast_tensors meshgrid atleast_1d atleast_2d atleast_3d")  # each result is one input
PLAIN_RECURRENCES = _names("rnn_tanh rnn_relu")  # with no gate to keep a gradient alive
WITH_CUTS = DETACHING | COPYING_DATA | COPYING_LISTS | SHAPE_OF_FIRST | SHAPE_OF_OTHERS | {"Variable"}
# No single zero, negative or extreme element makes these or their derivatives fail, so an estimate of a large
# tensor's range serves as long as only they touch it.
TAME = _names(
    "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d linear matmul mm bmm addmm "
    "embedding batch_norm layer_norm group_norm add add_ iadd relu relu_ leaky_relu gelu silu dropout "
    "max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool2d "
    "cat view reshape flatten transpose permute contiguous"
)

_ESCAPES = _names("item tolist numpy __array__ __float__ __int__ __index__ __complex__ __dlpack__ __format__")
_REFLECTED = _names("__rdiv__ __rtruediv__")  # as the analysis knows them: the tensor is the divisor
_TENSOR_ATTRIBUTES = _names("data T mT H mH real imag")
_IGNORED = _names(
    "size dim ndimension numel nelement stride storage_offset element_size data_ptr get_device is_contiguous "
    "is_floating_point is_complex is_inference is_pinned is_shared untyped_storage storage retain_grad "
    "register_hook register_post_accumulate_grad_hook backward grad device _parse_to _set_grad_enabled "
    "_has_compatible_shallow_copy_type _record_function_enter_new _record_function_exit "
    "__len__ __bool__ __repr__ __hash__ __contains__ __reduce_ex__ __setstate__ __dir__"
)
_SETTERS = {"data": Kind.SET_DATA, "requires_grad": Kind.SET_REQUIRES_GRAD}


def identify(function: Any) -> Function:
    try:
        return _identify(function)
    except (TypeError, AttributeError):  # a library may dispatch any callable
        return Function(type(function).__name__, Kind.OP, "")


@functools.lru_cache(maxsize=4096)
def _identify(function: Any) -> Function:
    name = getattr(function, "__name__", type(function).__name__)
    if name in ("__get__", "__set__", "__delete__"):
        attribute = getattr(function.__self__, "__name__", "")
        return Function(attribute, _attribute_kind(name, attribute), f".{attribute}")
    plain = name[2:-2] if name.startswith("__") and name.endswith("__") else name
    if name in _ESCAPES:
        if plain == name:
            return Function(name, Kind.ESCAPE, f".{name}")
        return Function(f"to_{plain}", Kind.ESCAPE, plain)  # `float(t)` is not the cast `t.float()`
    if name in _REFLECTED:
        return Function(name, Kind.OP, "")
    if name == "requires_grad_":
        return Function(name, Kind.SET_REQUIRES_GRAD, f".{name}")
    return Function(plain, Kind.IGNORED if name in _IGNORED else Kind.OP, "")


def _attribute_kind(access: str, attribute: str) -> Kind:
    if access == "__set__":
        return _SETTERS.get(attribute, Kind.IGNORED)
    if access == "__get__" and attribute == "grad":
        return Kind.READ_GRAD
    return Kind.OP if access == "__get__" and attribute in _TENSOR_ATTRIBUTES else Kind.IGNORED
