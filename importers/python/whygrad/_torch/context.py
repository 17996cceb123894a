"""What all parts of the recorder share: whether it listens, and where in the model the program is."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Sequence
from types import FrameType, TracebackType
from typing import TYPE_CHECKING, Any

import torch

from .._core.frames import Place
from .._core.guard import Guard
from .._core.recording import Edge, Recording
from .._core.writer import Record

if TYPE_CHECKING:
    from .functions import Checkpoint
    from .modules import Call

TAPE = 0  # autograd is one tape

_TRANSFORMED = (
    "apart from `grad`, the ops inside `torch.func` transforms and `torch.vmap` are not recorded or checked"
)


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.calls: list[Call] = []  # of modules, outermost first
        self.lifted = 0  # above zero, ops are not recorded
        self.stepping = False  # in an optimizer's own code
        self.in_op = False
        self.dispatching = False  # PyTorch has taken the mode off the stack, and will push it back
        self.level = 0  # of the `torch.func.grad` whose function is being recorded
        self.checkpoint: Checkpoint | None = None  # whose function is running


class _Inside:
    """For the recorder's own work: faults are swallowed, and no function mode sees its ops."""

    __slots__ = ("_disabled", "_guard")

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._disabled = torch._C.DisableTorchFunction()

    def __enter__(self) -> None:
        self._disabled.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        self._disabled.__exit__(None, None, None)
        return error is not None and self._guard.__exit__(kind, error, trace)


class Context:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.window = recording.window
        self.thread = ThreadState()
        self.in_worker = False  # of a DataLoader
        self.latest_targets: list[int] = []  # of a `backward()`
        self.checking = False  # a custom gradient, on copies
        self._mode: Any = None
        # These private calls run outside the guard, so a version without them must fail before any patch.
        self.inside()
        self.is_transformed()

    def inside(self) -> _Inside:
        return _Inside(self.recording.guard)

    @property
    def wants_ops(self) -> bool:
        thread = self.thread
        if not self.window.full or thread.lifted or thread.stepping:
            return False
        return not self.recording.closed and not self.in_worker

    @property
    def active(self) -> bool:
        """Whether what happens now belongs in the trace."""
        return self.wants_ops and not self.thread.in_op and not self.is_transformed()

    @property
    def differentiating(self) -> bool:
        """Whether autograd hears an op now, or will when a checkpoint runs it again."""
        checkpoint = self.thread.checkpoint
        return bool(torch.is_grad_enabled()) or (checkpoint is not None and checkpoint.pauses == 0)

    def here(self, start: FrameType | None = None) -> Place:
        return self.placed(self.user_place(start))

    def user_place(self, start: FrameType | None) -> Place:
        calls = self.thread.calls
        return self.recording.here(calls[-1].anchor if calls else None, start)

    def placed(self, place: Place) -> Place:
        calls = self.thread.calls
        # Below a library's training loop, the line that built the layer says more than the call of `fit`.
        if calls and place.frame == calls[0].driven_from and calls[-1].declared is not None:
            return place._replace(frame=calls[-1].declared)
        return place

    def node(
        self,
        op: str,
        inputs: Sequence[Edge],
        outputs: list[Record],
        place: Place,
        heard: bool | None = None,
        **fields: Any,
    ) -> tuple[int, range]:
        calls = self.thread.calls
        fields.setdefault("scope", calls[-1].scope if calls else None)
        listening = [TAPE] if (self.differentiating if heard is None else heard) else None
        return self.recording.node(op, inputs, outputs, frame=place.frame, listening=listening, **fields)

    def is_transformed(self) -> bool:
        """Under `torch.jit.trace` and most of `torch.func`, tensors are stand-ins that cannot be followed."""
        if torch._C._are_functorch_transforms_active():
            return transform_level() != self.thread.level
        return bool(torch._C._is_tracing())

    @contextlib.contextmanager
    def recording_level(self, level: int) -> Iterator[None]:
        outer, self.thread.level = self.thread.level, level
        try:
            yield
        finally:
            self.thread.level = outer

    def note_transform(self) -> None:
        if torch._C._are_functorch_transforms_active():
            self.recording.notice(_TRANSFORMED, self.recording.frames.here().frame)

    def listen(self, mode: Any) -> None:
        self._mode = mode
        self.recording.patches.on_undo(self.place_mode)
        self.place_mode()

    @contextlib.contextmanager
    def lifted(self, levels: int = 1) -> Iterator[None]:
        """Takes the function mode away for a while. Negative levels bring it back."""
        self.thread.lifted += levels
        self.place_mode()
        try:
            yield
        finally:
            self.thread.lifted -= levels
            self.place_mode()

    def place_mode(self) -> None:
        """Keeps the function mode on this thread's stack just while it is wanted, below the program's own."""
        if self._mode is None or self.thread.dispatching:
            return
        with self.recording.guard:
            stack = torch.overrides._get_current_function_mode_stack()
            if any(mode is self._mode for mode in stack) == self.wants_ops:
                return
            for _ in stack:
                torch._C._pop_torch_function_stack()
            modes = [mode for mode in stack if mode is not self._mode]
            if self.wants_ops:
                # The default device insists on the very bottom.
                modes.insert(sum(type(mode).__name__ == "DeviceContext" for mode in modes[:1]), self._mode)
            for mode in modes:
                torch._C._push_on_torch_function_stack(mode)


def transform_level() -> int:
    """How many transforms of `torch.func` are under way, one inside another."""
    innermost = torch._C._functorch.peek_interpreter_stack()
    return 0 if innermost is None else int(innermost.level())
