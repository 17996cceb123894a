"""Numbers a recording's events, and streams them into a trace file."""

from __future__ import annotations

import collections
import os
import tempfile
import threading
import zlib
from collections.abc import Callable

from . import events, privacy, records
from .unrounded import UnroundedFigures

_BATCH = 512  # events spelt at a time, which is several times quicker than one by one between large ops
_MAX_WAITING = 50_000  # events that wait for a device, before it is worth stopping for it
_MAX_UNWRITTEN = 64 << 20  # bytes that wait for room on the disk
_GZIP = 16 + zlib.MAX_WBITS


class TraceWriter:
    """No file exists until the first `flush`. A forked child carries on into a file of its own.

    Ctrl-C may come between any two statements here, and the disk may fill and empty again. Neither leaves a
    hole in the file.
    """

    def __init__(
        self,
        folder: str,
        header: str,
        is_waiting: Callable[[], bool] = lambda: False,
        unrounded: UnroundedFigures | None = None,
    ) -> None:
        """`is_waiting` tells whether spelling an event now could stop the program until a device is done."""
        self.path: str | None = None
        self.counts: collections.Counter[type] = collections.Counter()
        self._folder = folder
        self._is_waiting = is_waiting
        self._unrounded = unrounded
        self._events: list[tuple[object, bool]] = []  # each with whether it describes input data
        self._from_variable = bytearray()  # for each value
        self._compressor = zlib.compressobj(3, zlib.DEFLATED, _GZIP)
        self._unwritten = [self._compressor.compress(f"{header}\n".encode())]
        self._written = 0
        self._inherited: str | None = None  # the parent's file, whose first `_written` bytes are ours too
        self._ended = False
        self._lock = threading.RLock()

    @property
    def next_value(self) -> int:
        return len(self._from_variable)

    def add(self, event: object) -> int:
        """Returns the event's id among those of its kind."""
        with self._lock:
            of_input_data = isinstance(event, events.AmendValue) and not self._from_variable[event.id]
            if self._unrounded and isinstance(event, events.AmendValue):
                self._unrounded.note(event.id, event)
            return self._append(event, of_input_data)

    def add_op(self, op: events.Op) -> tuple[int, range]:
        """Returns its id and those of its outputs."""
        with self._lock:
            first, from_variable = self.next_value, self._comes_from_variable(op)
            self._from_variable += bytes([from_variable]) * len(op.outputs)
            if self._unrounded:
                for number, output in enumerate(op.outputs, first):
                    self._unrounded.note(number, output)
            return self._append(op, not from_variable), range(first, self.next_value)

    def flush(self) -> None:
        """Puts everything so far on disk, in a form that opens even if the process is then killed."""
        self._drain(zlib.Z_SYNC_FLUSH)

    def finish(self) -> bool:
        """Returns whether the file is whole."""
        self.add(events.End())
        self._drain(zlib.Z_FINISH)
        return self._unwritten == [b""]

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._inherited = self.path or self._inherited
        self.path = None

    def _comes_from_variable(self, op: events.Op) -> bool:
        for each in op.inputs:
            if isinstance(each, int):
                if self._from_variable[each]:
                    return True
            elif each.flow != "shape_only" and self._from_variable[each.value]:
                return True
        return op.role == "gradient" or any(output.variable is not None for output in op.outputs)

    def _append(self, event: object, of_input_data: bool) -> int:
        number = self.counts[type(event)]
        self.counts[type(event)] = number + 1
        self._events.append((event, of_input_data))
        waiting = len(self._events)
        if waiting >= _MAX_WAITING or (waiting % _BATCH == 0 and not self._is_waiting()):
            self._compress()
        return number

    def _compress(self) -> None:
        batch = self._events.copy()
        privacy.reread_environment()
        text = "".join([f"{records.line(*each)}\n" for each in batch]).encode()
        try:
            if not self._ended:  # through `map`, so that no signal handler runs before the bytes are stored
                self._unwritten.extend(map(self._compressor.compress, [text]))
        finally:
            del self._events[: len(batch)]
        if self._unrounded:
            self._unrounded.settle()

    def _drain(self, mode: int) -> None:
        with self._lock:
            self._compress()
            if self._ended:
                return
            self._unwritten.extend(map(self._compressor.flush, [mode]))
            self._ended = mode == zlib.Z_FINISH
            try:
                self._write(b"".join(self._unwritten))
            except OSError:
                self._ended |= sum(map(len, self._unwritten)) > _MAX_UNWRITTEN
            if self._unrounded and self.path:
                self._unrounded.write(self.path)

    def _write(self, unwritten: bytes) -> None:
        self.path = self.path or self._create()
        # No descriptor stays open: the program may fork, or close those that it does not know.
        with open(self.path, "r+b", buffering=0) as file:
            while unwritten:
                count = os.pwrite(file.fileno(), unwritten, self._written)
                unwritten = unwritten[count:]
                self._written, self._unwritten = self._written + count, [unwritten]

    def _create(self) -> str:
        descriptor, path = tempfile.mkstemp(".wgtrace", f"process-{os.getpid()}-", self._folder)
        try:
            with open(descriptor, "wb") as file:
                if self._inherited:
                    with open(self._inherited, "rb") as parent:
                        file.write(parent.read(self._written))
        except OSError:
            os.remove(path)
            raise
        return path
