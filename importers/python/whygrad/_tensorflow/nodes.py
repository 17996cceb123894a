"""The one way in which a node is written: with the scope and the open tapes of its thread."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import events
from .._core.events import Edge, Op, Role, Value
from .._core.frames import Place
from .._core.recording import Recording
from .thread_state import ThreadState


class NodeWriter:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.thread = ThreadState()
        self.epoch = 0  # grows whenever ops may have run unseen
        recording.schedule.on_change.append(lambda _: self.next_epoch())

    @property
    def active(self) -> bool:
        """Whether an eager op in this thread leaves a node."""
        thread = self.thread
        return not thread.muted and (self.recording.schedule.full or thread.replayed_steps is not None)

    def next_epoch(self) -> None:
        self.epoch += 1

    def listening(self) -> list[int]:
        return [each.tape.id for each in self.thread.tapes if each.tape.id is not None]

    def node(
        self,
        op: str,
        edges: Sequence[Edge],
        outputs: list[Value],
        place: Place,
        role: Role = "op",
        call: str | None = None,
    ) -> tuple[int, range]:
        return self.recording.emit_op(
            Op(op, edges, outputs, role, call, place.frame, self.scope_id(), self.listening() or None)
        )

    def scope_id(self) -> int | None:
        unwritten = []
        scope = innermost = self.thread.scope
        while scope is not None and scope.id is None:
            unwritten.append(scope)
            scope = scope.parent
        for scope in reversed(unwritten):
            parent = scope.parent.id if scope.parent else None
            declared = scope.declared.frame if scope.declared else None
            scope.id = self.recording.emit(
                events.Scope(
                    scope.kind, scope.name, scope.type, parent, scope.place.frame, declared, scope.iteration
                )
            )
        return innermost.id if innermost else None
