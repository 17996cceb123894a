"""One process's recording of one framework: the object through which a recorder writes."""

from __future__ import annotations

import socket
from collections.abc import Callable, Hashable, Sequence
from types import FrameType
from typing import Any

from . import process
from .disguise import hide_from_printed_tracebacks
from .frames import Anchor, Frames, Place
from .guard import Guard, Patches
from .links import HostLinks
from .names import Names
from .settings import Settings
from .window import Window
from .writer import Record, TraceWriter, clean

Edge = int | Record  # a bare value id is differentiable and observed


def edge(value: int, flow: str) -> Edge:
    return value if flow == "differentiable" else {"from": value, "flow": flow}


class Recording:
    def __init__(self, settings: Settings, dialect: str, producer: str) -> None:
        header = {"format": "whygrad-trace", "version": 1, "dialect": dialect, "producer": producer}
        header |= {"recorded": True, "host": clean(socket.gethostname()), "rank": process.launchers_rank()}
        self.settings = settings
        self.writer = TraceWriter(settings.folder, header)
        self.guard = Guard(self.notice)
        self.patches = Patches(self.guard)
        self.frames = Frames(self.writer)
        self.names = Names(self.writer, self.frames)
        self.links = HostLinks(self.frames)
        self.window = Window(settings.steps, lambda: self.now)
        self.window.on_change.append(self._window_changed)
        self.message_of: Callable[[BaseException], str] = str  # a framework may wrap its messages
        self.closed = False
        self.forked = False
        self._is_tensorflow = dialect == "tensorflow"
        self._notices: set[str] = set()
        hide_from_printed_tracebacks(self.patches)
        process.after_fork(self._after_fork)

    @property
    def now(self) -> int:
        """The present moment: the id that the next node will get."""
        return self.writer.counts["node"]

    def here(self, anchor: Anchor | None = None, start: FrameType | None = None) -> Place:
        """The user's present place. Call it before recording an event: it also names earlier results."""
        place = self.frames.here(anchor, start)
        if anchor is not None and place is anchor.place:
            self.names.revisit(place)
        elif self.window.full:
            self.names.visit(place)
        return place

    def add(self, kind: str, /, **fields: Any) -> int:
        """Writes any record but a node, and returns its id. Fields that are None are left out."""
        return self.writer.add(kind, fields)

    def node(
        self, op: str, inputs: Sequence[Edge], outputs: list[Record], **fields: Any
    ) -> tuple[int, range]:
        """Writes a node, and returns its id and those of its outputs."""
        return self.writer.add_node({"op": op, **fields, "inputs": inputs or None, "outputs": outputs})

    def notice(self, message: str, frame: int | None = None) -> None:
        """Tells the reader, once, how the trace was made."""
        if message not in self._notices:
            self._notices.add(message)
            self.add("notice", message=clean(message), frame=frame)

    def patch_while_full(self, install: Callable[[Patches], None]) -> None:
        """For hooks that would cost time outside the window, or that a compiler would trace there."""
        patches = Patches(self.guard)

        def switch(full: bool) -> None:
            patches.undo()
            if full and not self.closed:
                install(patches)

        self.patches.on_undo(patches.undo)
        self.window.on_change.append(switch)
        switch(self.window.full)

    def check_size(self) -> None:
        """Call after recording an op."""
        if self.window.check_size():
            self.notice("too many ops ran within a few steps, so some were not recorded")

    def query_ended(self, line: Hashable, kept: bool = True) -> None:
        """Call after every query, outside the guard: it may end the program. `line` is its frame."""
        step = self.window.step
        with self.guard:
            self.window.query_ended(line)
        self._event_ended(step, kept)

    def optimizer_stepped(self, optimizer: int, kept: bool = True) -> None:
        """Call after every optimizer step, outside the guard: it may end the program."""
        step = self.window.step
        with self.guard:
            self.window.optimizer_stepped(optimizer)
        self._event_ended(step, kept)

    def flush(self) -> None:
        """Puts the trace so far on disk. Call it after a query that raised."""
        if self.writer.path is None:
            if self._is_tensorflow and (rank := process.cluster_rank()) is not None:
                self.add("amend_run", rank=rank)  # only now, as programs often set `TF_CONFIG` themselves
            if process.is_child_process():
                process.when_child_ends(self.close)
        self.writer.flush()

    def close(self, failure: BaseException | None = None) -> None:
        """Removes the hooks and ends the file. Launchers and data-loading workers leave none."""
        if self.closed:
            return
        self.closed = True
        with self.guard:
            self.names.settle()
        self.patches.undo()
        with self.guard:
            if failure is not None:
                frame = self.frames.raised_at(failure.__traceback__).frame
                message = clean(self.message_of(failure))
                self.add("failure", type=type(failure).__name__, message=message, frame=frame)
        with self.guard:
            is_child = self.forked or process.is_child_process()
            if self.writer.path or (self.writer.counts["variable"] > 0 and not is_child):
                self.writer.finish()

    def _event_ended(self, step_before: int, kept: bool) -> None:
        stop = self.settings.stop_after
        stopping = stop is not None and self.window.step >= stop
        with self.guard:
            if self.window.step != step_before:
                self.links.next_step()
            if stopping:
                self.notice(f"the program was stopped after step {stop}, as `--stop-after` asks")
            if kept and not self.closed:
                self.flush()
        if stopping:
            raise SystemExit(0)

    def _window_changed(self, full: bool) -> None:
        if not full:
            self.names.settle()
            self.links.forget()

    def _after_fork(self) -> None:
        self.forked = True
        self.writer.after_fork()
