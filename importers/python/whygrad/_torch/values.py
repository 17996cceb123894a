"""Which value of the trace each tensor holds, and which tensors are variables."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._core.frames import Place
from .._core.identity import IdentityMap
from .._core.recording import Edge, edge
from .._core.stats import Estimate, Measurement
from .._core.writer import Record, clean
from . import catalog
from .context import TAPE, Context
from .graph import Key, Op, Tags, grad_fn
from .measure import LARGE, describe, measure
from .staleness import Staleness

_MAX_MEASURED_OUTPUTS = 256


@dataclass(slots=True)
class Entry:
    value: int
    version: int  # PyTorch's count of writes, which shows those that were not seen
    frame: int | None
    derived: bool  # from a variable
    key: Key
    epoch: int
    stats: Measurement | None = None  # None for a variable that has not been read yet
    is_state: bool = False  # a buffer that was written to
    origin: weakref.ref[Any] | None = None  # whose memory it shares, after `detach` or `.data`

    @staticmethod
    def without_tensor(value: int) -> Entry:
        """For a value in autograd's graph whose tensor is not at hand."""
        return Entry(value, version=0, frame=None, derived=True, key=value, epoch=0)


@dataclass(slots=True)
class Leaf:
    """A variable. It gets its record when it is first needed."""

    frame: int | None
    number: int  # in order of creation
    name: str | None = None
    variable: int | None = None
    trainable: bool = True
    held: bool = False  # by an optimizer
    was_measured: bool = False


def version_of(tensor: Any) -> int:
    try:
        version: int = tensor._version
    except RuntimeError:  # an inference tensor
        return 0
    return version


def is_variable(tensor: Any) -> bool:
    if type(tensor) is not torch.Tensor and isinstance(tensor, torch.nn.Parameter):
        return grad_fn(tensor) is None
    if not tensor.requires_grad or grad_fn(tensor) is not None:
        return False
    # A view taken under `no_grad` also passes for a leaf that requires a gradient.
    base = tensor._base
    return base is None or not base.requires_grad


class Values:
    def __init__(self, context: Context) -> None:
        self.tags = Tags()
        self.entries: IdentityMap[Entry] = IdentityMap()
        self.leaves: IdentityMap[Leaf] = IdentityMap()
        self.unrecorded: IdentityMap[bool] = IdentityMap()  # gradients that only library code has read
        self.staleness = Staleness()
        self.fresh_gradients: dict[int, tuple[int, Measurement]] = {}  # see `gradient_stats`
        self.before_hooks: dict[int, Measurement | None] = {}  # the latest gradient into each hook's node
        self.names_are_old = True  # a module or a parameter was made since they were last worked out
        self._context = context
        self._numbers = itertools.count()
        self._epoch = 0  # grows when variables may have changed unseen
        context.recording.names.value_of = self._value_of
        context.window.on_change.append(lambda _: self.expire())

    def expire(self) -> None:
        self._epoch += 1
        self.fresh_gradients.clear()

    def forget(self, tensor: Any) -> None:
        for table in (self.entries, self.leaves, self.unrecorded):
            table.pop(tensor)
        self.staleness.forget(tensor)

    def current(self, tensor: Any, place: Place) -> Entry:
        """What the tensor holds now. One that was made or changed unseen gets a node here."""
        entry, leaf = self.entries.get(tensor), self.leaves.get(tensor)
        is_new_variable = is_variable(tensor) if leaf is None else leaf.variable is None
        if is_new_variable:
            inputs = [edge(entry.value, "data")] if entry else []
            return self.add_variable(tensor, "requires_grad_" if entry else "Parameter", inputs, place)
        if entry is None:
            return self._adopt(tensor, place)
        if leaf is not None:
            if leaf.trainable != tensor.requires_grad:
                self.note_trainable(tensor, entry, None)
            if entry.version != version_of(tensor) or self._changed_unseen(tensor, entry):
                return self.add_versions([tensor], "update", [], place)[0]
        elif entry.version != version_of(tensor):
            return self._catch_up(tensor, entry, place)
        return entry

    def read(self, tensor: Any, place: Place, roughly: bool = False) -> Entry:
        """Like `current`. A variable is measured when it is read; a large one only the first time."""
        entry = self.current(tensor, place)
        if entry.stats is None:
            leaf = self.leaves.get(tensor)
            if leaf is None or not leaf.was_measured or tensor.numel() < LARGE:
                self._measure_late(tensor, entry, roughly)
            if leaf is not None:
                leaf.was_measured = True
        return entry

    def refine(self, tensor: Any, entry: Entry) -> None:
        """Replaces an estimate with exact statistics."""
        if type(entry.stats) is Estimate and entry.version == version_of(tensor):
            self._measure_late(tensor, entry)

    def explain(self, inputs: Iterable[tuple[Any, Entry]]) -> None:
        """Measures the large tensors behind a result that is zero or not finite."""
        for tensor, entry in inputs:
            self.refine(tensor, entry)
            if entry.stats is None and entry.version == version_of(tensor):
                self._measure_late(tensor, entry)

    def _measure_late(self, tensor: Any, entry: Entry, roughly: bool = False) -> None:
        entry.stats = measure(tensor, roughly)
        self._context.recording.add("amend_value", id=entry.value, stats=entry.stats)

    def add_op(
        self,
        name: str,
        sources: Iterable[Entry],
        inputs: Sequence[Edge],
        outputs: Sequence[Any],
        place: Place,
        measured: bool = True,
        known: Measurement | None = None,
        **fields: Any,
    ) -> Op:
        """Writes a node whose outputs these tensors then hold. `sources` are the entries behind `inputs`."""
        sources = list(sources)
        roughly = name in catalog.TAME
        records = [
            describe(each, measured and n < _MAX_MEASURED_OUTPUTS, known, roughly)
            for n, each in enumerate(outputs)
        ]
        node, values = self._context.node(name, inputs, records, place, **fields)
        calls = self._context.thread.calls
        keys = {source.key: source.value for source in sources}
        op = Op(node, keys, name, place.frame, calls[-1].scope if calls else None)
        derived = any(source.derived for source in sources)
        for tensor, value, record in zip(outputs, values, records):
            entry = self._hold(tensor, value, place, derived or tensor.requires_grad)
            entry.key, entry.stats = self.tag(tensor, op, value), record.get("stats", ())
        return op

    def add_summary(
        self, name: str, inputs: list[Entry], outputs: Sequence[Any], place: Place, **fields: Any
    ) -> Op:
        """One node for many unrecorded ops. Autograd's graph tells what else they read."""
        leaves, recorded = self.tags.boundary(outputs)
        sources = inputs + [self.read(leaf, place) for leaf in leaves]
        edges = dict.fromkeys([*(source.value for source in sources), *recorded.values()])
        op = self.add_op(name, sources, list(edges), outputs, place, **fields)
        op.inputs |= recorded
        return op

    def tag(self, tensor: Any, op: Op | None, value: int) -> Key:
        node = grad_fn(tensor)
        if node is None:
            return -id(tensor)
        base = tensor._base
        if base is not None and self.entries.get(base) is None and base.numel() == tensor.numel():
            # The op reshaped its own result. A later write to that view leads autograd straight to the base.
            hidden = grad_fn(base)
            if hidden is not None and self.tags.of(hidden) is None:
                self.tags.mark(hidden, base.output_nr, op, value)
        return self.tags.mark(node, tensor.output_nr, op, value)

    def add_variable(
        self, tensor: Any, op: str, inputs: Sequence[Edge], place: Place, **fields: Any
    ) -> Entry:
        leaf = self.declare(tensor, place.frame)
        leaf.trainable = tensor.requires_grad
        leaf.variable = self._context.recording.add(
            "variable",
            name=leaf.name,
            frame=leaf.frame,
            trainable=leaf.trainable,
            parameter=isinstance(tensor, torch.nn.Parameter),
        )
        place = place._replace(frame=leaf.frame)
        record = describe(tensor, measured=False) | {"variable": leaf.variable}
        _, (value,) = self._context.node(op, inputs, [record], place, role="variable", **fields)
        return self._hold(tensor, value, place, derived=True)

    def add_versions(
        self,
        tensors: Sequence[Any],
        op: str,
        inputs: Sequence[Edge],
        place: Place,
        measured: bool = False,
        **fields: Any,
    ) -> list[Entry]:
        """One write that makes the next version of each of these variables.

        With `measured`, the small ones are measured now, which is quicker than one by one as they are read.
        """
        records: list[Record] = [
            describe(each, measured and each.numel() < LARGE) | {"variable": self.variable(each, place)}
            for each in tensors
        ]
        _, values = self._context.node(op, inputs, records, place, role="write", **fields)
        entries = [self._hold(each, value, place, True) for each, value in zip(tensors, values)]
        for entry, record in zip(entries, records):
            entry.stats = record.get("stats")
        return entries

    def declare(self, tensor: Any, frame: int | None) -> Leaf:
        leaf = self.leaves.get(tensor)
        if leaf is None:
            leaf = Leaf(frame, next(self._numbers))
            self.leaves.set(tensor, leaf)
        return leaf

    def age(self, tensor: Any) -> float:
        """Sorts variables in order of creation."""
        leaf = self.leaves.get(tensor)
        return math.inf if leaf is None else leaf.number

    def variable(self, tensor: Any, place: Place) -> int | None:
        leaf = self.declare(tensor, place.frame)
        if leaf.variable is None:
            self.current(tensor, place)
        return leaf.variable

    def name(self, tensor: Any, name: str, frame: int | None) -> None:
        leaf, name = self.declare(tensor, frame), clean(name)
        if leaf.name != name and leaf.variable is not None:
            self._context.recording.add("amend_variable", id=leaf.variable, name=name)
        leaf.name = name

    def gradient_stats(self, leaf: Any) -> Measurement | None:
        """Of its `.grad`. The pass that made it has measured it, and that holds until it is touched."""
        gradient = leaf.grad
        if gradient is None:
            return None
        identity, stats = self.fresh_gradients.pop(id(leaf), (None, ()))
        return stats if identity == id(gradient) else measure(gradient, roughly=True)

    def note_trainable(self, tensor: Any, entry: Entry, frame: int | None) -> None:
        leaf = self.leaves.get(tensor)
        if leaf is not None and leaf.trainable != tensor.requires_grad:
            leaf.trainable = tensor.requires_grad
            self._context.recording.add("watch", tape=TAPE, value=entry.value, on=leaf.trainable, frame=frame)

    def _hold(self, tensor: Any, value: int, place: Place, derived: bool) -> Entry:
        entry = Entry(value, version_of(tensor), place.frame, derived, -id(tensor), self._epoch)
        previous = self.entries.get(tensor)
        if previous is not None:
            entry.origin, entry.is_state = previous.origin, previous.is_state
        self.entries.set(tensor, entry)
        return entry

    def _changed_unseen(self, tensor: Any, entry: Entry) -> bool:
        """Outside the window, a write through `.data` leaves no other sign."""
        was_unwatched, entry.epoch = entry.epoch != self._epoch, self._epoch
        if not was_unwatched or entry.stats is None:
            return False
        return entry.stats != measure(tensor, roughly=type(entry.stats) is Estimate)

    def _adopt(self, tensor: Any, place: Place) -> Entry:
        node = grad_fn(tensor)
        value = None if node is None else self.tags.key(node, tensor.output_nr)
        if value is not None:  # the graph was rebuilt, or another object stood for this tensor
            entry = self._hold(tensor, value, place, derived=True)
            entry.key = value
            self._measure_late(tensor, entry)
        elif node is not None:
            self.add_summary("unrecorded ops", [], [tensor], place, heard=True)
        else:  # legacy constructors such as `torch.FloatTensor(array)` are not seen
            is_method = hasattr(torch.Tensor, place.called_name)
            links = self._context.recording.links.entering([], place, with_receiver=is_method)
            self.add_op("tensor", [], links, [tensor], place, role=None if links else "constant")
            self.entry(tensor).derived = bool(links)
        return self.entry(tensor)

    def _catch_up(self, tensor: Any, entry: Entry, place: Place) -> Entry:
        """Memory that the tensor shares with another was written to."""
        shared = tensor._base if tensor._base is not None else origin_of(entry)
        if shared is not None and self.entries.get(shared) is not None:
            other = self.current(shared, place)
            flow = "differentiable" if tensor._base is not None else "stop_gradient"
            self.add_op("view", [other], [edge(other.value, flow)], [tensor], place, heard=True)
        else:
            self.add_summary("unrecorded write", [entry], [tensor], place, heard=True, role="in_place")
        return self.entry(tensor)

    def entry(self, tensor: Any) -> Entry:
        """Of a tensor that is known to have one."""
        entry = self.entries.get(tensor)
        assert entry is not None
        return entry

    def _value_of(self, anything: Any) -> int | None:
        entry = self.entries.get(anything)
        return entry.value if entry else None


def origin_of(entry: Entry) -> Any:
    tensor = entry.origin() if entry.origin else None
    if tensor is not None and hasattr(tensor, "_fix_weakref"):
        tensor._fix_weakref()  # PyTorch asks for this, in case only C++ still owned the tensor
    return tensor
