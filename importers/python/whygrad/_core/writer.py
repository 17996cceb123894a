"""Streams records into a trace file, whose format is in docs/trace-format.md."""

from __future__ import annotations

import collections
import json
import os
import tempfile
import threading
import zlib
from typing import Any

Record = dict[str, Any]

_BATCH = 512  # records compressed at a time
_FREQUENT = ("node", "scope")  # encoded in batches, which is several times quicker than between large ops
_GZIP = 16 + zlib.MAX_WBITS
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, allow_nan=False).encode


def clean(text: str, limit: int = 4000) -> str:
    """Text that any JSON reader accepts: no lone surrogates, and not endless."""
    return text[:limit].encode("utf-8", "replace").decode()


def _line(kind: str, fields: Record) -> str:
    return _encode({"record": kind, **{key: value for key, value in fields.items() if value is not None}})


def _late_line(kind: str, fields: Record) -> str:
    """The record has its id by now, so one that cannot be encoded still has to take its place."""
    try:
        return _line(kind, fields)
    except (TypeError, ValueError):
        blank = _line(kind, {"outputs": [{}] * len(fields.get("outputs", ()))})
        return blank + "\n" + _line("notice", {"message": f"the recorder could not write down a {kind}"})


class TraceWriter:
    """Numbers and compresses records. No file exists until the first `flush`.

    A forked child carries on from the parent's records, into a file of its own.
    """

    def __init__(self, folder: str, header: Record) -> None:
        self.path: str | None = None
        self.counts: collections.Counter[str] = collections.Counter()
        self._folder = folder
        self._lines: list[str | tuple[str, Record]] = [_encode(header)]
        self._compressor = zlib.compressobj(3, zlib.DEFLATED, _GZIP)
        self._unwritten = bytearray()
        self._written = 0
        self._inherited: str | None = None  # the parent's file, whose first `_written` bytes are ours too
        self._broken = False  # by Ctrl-C or a full disk in mid-write: the file then stays as it was
        self._lock = threading.RLock()

    def add(self, kind: str, fields: Record) -> int:
        """Appends a record, without the fields that are None. Returns its id among those of its kind.

        The fields must not change afterwards.
        """
        line = (kind, fields) if kind in _FREQUENT else _line(kind, fields)
        with self._lock:
            number = self.counts[kind]
            self.counts[kind] = number + 1
            self._lines.append(line)
            if len(self._lines) >= _BATCH:
                self._compress()
        return number

    def add_node(self, fields: Record) -> tuple[int, range]:
        """Appends a node. Returns its id and those of its outputs."""
        with self._lock:
            node = self.add("node", fields)
            first = self.counts["value"]
            self.counts["value"] = end = first + len(fields["outputs"])
        return node, range(first, end)

    def flush(self) -> None:
        """Puts everything so far on disk, in a form that opens even if the process is then killed."""
        self._drain(zlib.Z_SYNC_FLUSH)

    def finish(self) -> None:
        self.add("end", {})
        self._drain(zlib.Z_FINISH)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._inherited = self.path or self._inherited
        self.path = None

    def _compress(self) -> None:
        lines, self._lines = self._lines, []
        if lines and not self._broken:
            self._broken = True
            text = "\n".join([*(each if isinstance(each, str) else _late_line(*each) for each in lines), ""])
            self._unwritten += self._compressor.compress(text.encode())
            self._broken = False

    def _drain(self, mode: int) -> None:
        with self._lock:
            self._compress()
            if self._broken:
                return
            self._broken = True
            self._unwritten += self._compressor.flush(mode)
            self.path = self.path or self._create()
            # No descriptor stays open: the program may fork, or close those that it does not know.
            with open(self.path, "ab") as file:
                file.write(self._unwritten)
            self._written += len(self._unwritten)
            self._unwritten.clear()
            self._broken = mode == zlib.Z_FINISH

    def _create(self) -> str:
        descriptor, path = tempfile.mkstemp(".wgtrace", f"process-{os.getpid()}-", self._folder)
        with open(descriptor, "wb") as file:
            if self._inherited:
                with open(self._inherited, "rb") as parent:
                    file.write(parent.read(self._written))
        return path
