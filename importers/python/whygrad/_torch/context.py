"""What all parts of the recorder share: whether it records, and where in the model the program is."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType, TracebackType
from typing import Any

import torch

from .._core import events, process
from .._core.frames import Place
from .._core.guard import Guard
from .._core.recording import Recording
from . import private
from .thread_state import ThreadState

TAPE = 0  # autograd is one tape

_TRANSFORMED = (
    "apart from `grad`, the ops inside `torch.func` transforms and `torch.vmap` are not recorded or checked"
)


class _Inside:
    """For the recorder's own work: one thread at a time, faults swallowed, and unseen by function modes."""

    __slots__ = ("_disabled", "_guard", "_lock")

    def __init__(self, guard: Guard, lock: Any) -> None:
        self._guard = guard
        self._lock = lock
        self._disabled = private.DisableTorchFunction()

    def __enter__(self) -> None:
        self._lock.__enter__()
        self._disabled.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        self._disabled.__exit__(None, None, None)
        self._lock.__exit__(None, None, None)
        return error is not None and self._guard.__exit__(kind, error, trace)


class Context:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.schedule = recording.schedule
        self.thread = ThreadState()
        self.in_worker = False  # of a DataLoader
        self.checking = False  # a custom gradient, on copies
        self.capturing = False  # a CUDA graph, which any read from the device would invalidate
        self.skipping = False  # a loop that computes no gradient
        self.is_tracing: Callable[[], bool] = lambda: False  # whether a compiler runs the code on stand-ins
        self._mode: Any = None
        self._lock = threading.RLock()
        process.after_fork(self._after_fork)

    def inside(self, waits_for_threads: bool = False) -> _Inside:
        """Work that runs a backward pass must let a device's thread into the recorder."""
        return _Inside(self.recording.guard, contextlib.nullcontext() if waits_for_threads else self._lock)

    @property
    def is_off(self) -> bool:
        """Whether even queries and optimizer steps pass unseen."""
        return self.recording.closed or self.in_worker or self.checking or self.capturing or self.is_tracing()

    @property
    def wants_ops(self) -> bool:
        thread = self.thread
        if not self.schedule.full or thread.lifted or thread.stepping or self.skipping or self.is_off:
            return False
        # A device runs the backward pass on a thread of its own, which knows nothing of the caller's state.
        return private.current_backward_pass() == -1 or thread.replaying

    @property
    def active(self) -> bool:
        """Whether what happens now belongs in the trace."""
        return self.wants_ops and not self.thread.in_op and not self.is_transformed()

    @property
    def differentiating(self) -> bool:
        """Whether autograd records an op now, or will when a checkpoint runs it again."""
        checkpoint = self.thread.checkpoint
        return bool(torch.is_grad_enabled()) or (checkpoint is not None and checkpoint.pauses == 0)

    @property
    def scope(self) -> int | None:
        if self.thread.traced_op is not None:
            return self.thread.traced_op.scope
        calls = self.thread.calls
        return calls[-1].scope if calls else None

    def here(self, start: FrameType | None = None) -> Place:
        return self.placed(self.user_place(start))

    def user_place(self, start: FrameType | None) -> Place:
        if self.thread.traced_op is not None:
            return self.thread.traced_op.place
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
        inputs: Sequence[events.Edge],
        outputs: Sequence[events.Value],
        place: Place,
        *,
        on_tape: bool | None = None,
        role: events.Role = "op",
        call: str | None = None,
        scope: int | None = None,
        copy: bool = False,
        adopts: bool = False,
    ) -> tuple[int, range]:
        """Emits an op. By default it is in the present scope, and on the tape if grad mode is on."""
        listening = (TAPE,) if (self.differentiating if on_tape is None else on_tape) else None
        scope = self.scope if scope is None else scope
        return self.recording.emit_op(
            events.Op(op, inputs, outputs, role, call, place.frame, scope, listening, copy, adopts)
        )

    def is_transformed(self) -> bool:
        """Under `torch.jit.trace` and most of `torch.func`, tensors are stand-ins that cannot be followed."""
        if private.are_transforms_active():
            return transform_level() != self.thread.level
        return bool(private.is_jit_tracing())

    @contextlib.contextmanager
    def recording_level(self, level: int) -> Iterator[None]:
        outer, self.thread.level = self.thread.level, level
        try:
            yield
        finally:
            self.thread.level = outer

    def note_transform(self) -> None:
        if private.are_transforms_active():
            self.recording.notice(_TRANSFORMED, self.recording.frames.here().frame)

    def use_mode(self, mode: Any) -> None:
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

    @contextlib.contextmanager
    def on_this_thread(self) -> Iterator[None]:
        """Modes belong to a thread, and `DataParallel` runs each replica on a new one."""
        self.place_mode()
        try:
            yield
        finally:
            self._set_mode(False)

    def place_mode(self) -> None:
        """Keeps the function mode on this thread's stack just while it is wanted."""
        if self.schedule.full or self.thread.has_mode:
            self._set_mode(self.wants_ops)

    def _set_mode(self, wanted: bool) -> None:
        # A compiler insists on finding the stack as it left it.
        if self._mode is None or self.thread.dispatching or self.is_tracing():
            return
        with self.recording.guard:
            stack = private.function_modes()
            self.thread.has_mode = wanted
            if any(mode is self._mode for mode in stack) == wanted:
                return
            for _ in stack:
                private.pop_function_mode()
            modes = [mode for mode in stack if mode is not self._mode]
            if wanted:
                # Below all that the program will pop. Above the default device, to see who calls each op.
                modes.insert(sum(map(private.is_default_device, modes[:1])), self._mode)
            for mode in modes:
                private.push_function_mode(mode)

    def _after_fork(self) -> None:
        self._lock = threading.RLock()


def transform_level() -> int:
    """How many transforms of `torch.func` are under way, one inside another."""
    innermost = private.innermost_transform()
    return 0 if innermost is None else int(innermost.level())
