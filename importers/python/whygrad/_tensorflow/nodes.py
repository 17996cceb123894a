"""The one way in which a node is written: with the scope and the open tapes of its thread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.frames import Place
from .._core.recording import Edge, Recording
from .._core.writer import Record, clean
from .thread_state import Scope, ThreadState


class NodeWriter:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.thread = ThreadState()
        self.epoch = 0  # grows whenever ops may have run unseen
        recording.window.on_change.append(lambda _: self.next_epoch())

    @property
    def active(self) -> bool:
        """Whether an eager op in this thread leaves a node."""
        thread = self.thread
        return not thread.muted and (self.recording.window.full or thread.replayed_steps is not None)

    def next_epoch(self) -> None:
        self.epoch += 1

    def listening(self) -> list[int]:
        return [each.tape.id for each in self.thread.tapes if each.tape.id is not None]

    def node(
        self, op: str, edges: Sequence[Edge], outputs: list[Record], place: Place, **fields: Any
    ) -> tuple[int, range]:
        scope = self._scope_id(self.thread.scope)
        fields = {"frame": place.frame, "scope": scope, "listening": self.listening() or None, **fields}
        return self.recording.node(op, edges, outputs, **fields)

    def _scope_id(self, innermost: Scope | None) -> int | None:
        unwritten = []
        scope = innermost
        while scope is not None and scope.id is None:
            unwritten.append(scope)
            scope = scope.parent
        for scope in reversed(unwritten):
            scope.id = self.recording.add(
                "scope",
                kind=scope.kind,
                name=clean(scope.name, 200),
                type=scope.type,
                parent=scope.parent.id if scope.parent else None,
                frame=scope.place.frame,
                declared=scope.declared.frame if scope.declared else None,
                iteration=scope.iteration,
            )
        return innermost.id if innermost else None
