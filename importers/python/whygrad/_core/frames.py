"""Finds the user's code on the call stack, and writes it down as frames."""

from __future__ import annotations

import ast
import itertools
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FrameType, TracebackType
from typing import NamedTuple

from . import process
from .columns import Columns
from .events import Frame, SourceLines
from .loaded_files import LoadedFiles, module_files
from .privacy import Secrets
from .syntax import Position, Source, assigned_by, dotted_name, last_name, position_of
from .writer import TraceWriter

# How the names of the recorder's own code begin, whichever way it was loaded.
PACKAGE = os.path.dirname(os.path.dirname(sys._getframe().f_code.co_filename)) + os.sep
STAND_IN = "<whygrad>"  # the name of code that poses as the user's, so that warnings name the user's line

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_TYPED_CODE = ("<stdin>", "<ipython-input", "<python-input", "<cell", "<console>", "<doctest", "<command-")
_COMMAND = "<string>"  # `python -c`, or code that a library generated
_MAX_DEPTH = 32
_MAX_QUOTED_LINES = 12


@dataclass(eq=False)
class Site:
    """One instruction of the user's code."""

    source: Source
    filename: str
    function: str
    line: int
    span: list[int]
    node: ast.expr | ast.stmt | None  # None where Python gives no columns
    statement: ast.stmt | None
    targets: list[ast.expr] = field(default_factory=list)  # what its statement assigns
    callee: str | None = None  # `F.relu`, if it is such a call


class Place(NamedTuple):
    """Where the program is. The lists hold the user's frames only, innermost first."""

    frame: int | None
    sites: list[Site]
    live: list[FrameType]  # empty for a place that the program has left

    @property
    def site(self) -> Site | None:
        return self.sites[0] if self.sites else None

    @property
    def node(self) -> ast.AST | None:
        return self.sites[0].node if self.sites else None

    @property
    def callee(self) -> str | None:
        return self.sites[0].callee if self.sites else None

    @property
    def called_name(self) -> str:
        """`numpy` in `f(x).numpy()`, which has no callee."""
        return last_name(getattr(self.node, "func", None))

    def left_behind(self) -> Place:
        """A place that is kept must not keep the program's frames alive."""
        return self._replace(live=[]) if self.live else self


NOWHERE = Place(None, [], [])


class Anchor(NamedTuple):
    """A call that is under way. Until more of the user's code is entered, the place stays the same."""

    frame: FrameType
    place: Place


# From a line and a position in generated code to the file, function, line and position that it stands for.
Relocate = Callable[[int, Position | None], tuple[str, str, int, Position | None]]


class Frames:
    def __init__(
        self, writer: TraceWriter, secrets: Secrets, libraries: Iterable[str] = (), notes: str | None = None
    ) -> None:
        self.sources: dict[str, Source] = {}
        self._writer = writer
        self._secrets = secrets
        self._loaded = None if notes is None else LoadedFiles(notes)
        self._start = os.path.join(os.getcwd(), "")
        self._libraries = [_folder(sysconfig.get_path(name)) for name in ("stdlib", "scripts")]
        self._libraries += [*map(_folder, libraries), *_listed_in("WHYGRAD_LIBRARY_CODE")]
        self._own = _listed_in("WHYGRAD_USER_CODE")
        self._is_user: dict[str, bool] = {}
        self._sites: dict[tuple[object, int], Site] = {}
        self._codes: list[CodeType] = []  # kept alive, as their ids are keys
        self._ids: dict[tuple[Site, int | None], int] = {}
        self._callers: dict[int | None, int | None] = {None: None}
        self._site_at: dict[int, Site] = {}
        self._quoted: set[tuple[str, int]] = set()
        self._generated: dict[str, Relocate] = {}
        self._columns = Columns()

    def add_library(self, folder: str) -> None:
        """Marks a framework that may be installed outside site-packages."""
        self._libraries.append(_folder(folder))
        self._is_user.clear()

    def add_generated(self, filename: str, original: str, relocate: Relocate) -> None:
        """Makes code that a framework rewrote, as AutoGraph does, count as its original."""
        self._generated[filename] = relocate
        self._is_user[filename] = self.is_user_file(original)

    def note_imported_files(self) -> None:
        """An edit may leave a file with no op in it, and a trial must still show that the file was loaded."""
        for filename in filter(self.is_user_file, module_files()):
            self._note_loaded(filename)

    def source(self, filename: str) -> Source:
        if filename not in self.sources:
            self.sources[filename] = Source(filename)
        return self.sources[filename]

    def place_of(self, sites: list[Site]) -> Place:
        """The place of a stack that was put together from others, innermost first."""
        return self._place(sites[:_MAX_DEPTH], [])

    def is_user_file(self, filename: str) -> bool:
        known = self._is_user.get(filename)
        if known is None:
            known = self._classify(filename)
            if filename != _COMMAND:  # each frame of that name is judged by itself
                self._is_user[filename] = known
        return known

    def is_user(self, frame: FrameType) -> bool:
        code = frame.f_code
        if code.co_filename == _COMMAND:
            is_main = frame.f_globals.get("__name__") == "__main__" and code.co_name != STAND_IN
            return is_main and not process.is_started_by_multiprocessing()
        return self.is_user_file(code.co_filename) and code.co_name != STAND_IN

    def here(self, anchor: Anchor | None = None, start: FrameType | None = None) -> Place:
        """`start` spares the walk through the recorder's own frames."""
        live: list[FrameType] = []
        known = self._is_user
        frame: FrameType | None = start or sys._getframe(1)
        while frame is not None:
            if known.get(frame.f_code.co_filename, True) and self.is_user(frame):
                live.append(frame)
            elif anchor is not None and frame is anchor.frame and not live:
                return anchor.place
            frame = frame.f_back
        del live[_MAX_DEPTH:]
        return self._place([self._site(each.f_code, each.f_lasti, each) for each in live], live)

    def at_lines(self, stack: Iterable[tuple[str, int, str]]) -> Place:
        """The place of a stack of (file, line, function), outermost first, as `traceback` lists it."""
        sites = []
        for filename, line, function in stack:
            if self.is_user_file(filename):
                if (filename, line) not in self._sites:
                    self._sites[filename, line] = self._new_site(filename, function, line, None)
                sites.append(self._sites[filename, line])
        return self.place_of(sites[::-1])

    def site_of(self, filename: str, function: str, line: int, position: Position | None) -> Site:
        """For code that a compiler has traced, and that runs without a frame."""
        key = ((filename, function, position), line)
        if key not in self._sites:
            self._sites[key] = self._new_site(filename, function, line, position)
        return self._sites[key]

    def raised_at(self, traceback: TracebackType | None) -> Place:
        sites = []
        while traceback is not None:
            if self.is_user(traceback.tb_frame):
                sites.append(self._site(traceback.tb_frame.f_code, traceback.tb_lasti, traceback))
            traceback = traceback.tb_next
        return self.place_of(sites[::-1])

    def caller(self, frame: int | None, levels: int = 1) -> int | None:
        for _ in range(levels):
            frame = self._callers[frame]
        return frame

    def sites_of(self, frame: int | None) -> list[Site]:
        """Innermost first."""
        sites = []
        while frame is not None:
            sites.append(self._site_at[frame])
            frame = self._callers[frame]
        return sites

    def _classify(self, filename: str) -> bool:
        """The innermost listed folder decides, so a wide setting never takes in Python or the framework."""
        if filename.startswith(("<", PACKAGE)):
            return filename.startswith(_TYPED_CODE)
        path = os.path.realpath(filename)
        own, library = (
            max((len(each) for each in listed if path.startswith(each)), default=0)
            for listed in (self._own, self._libraries)
        )
        return own >= library if own or library else _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))

    def _site(self, code: CodeType, offset: int, at: FrameType | TracebackType) -> Site:
        site = self._sites.get((id(code), offset))
        if site is None:
            line = (at.f_lineno if isinstance(at, FrameType) else at.tb_lineno) or code.co_firstlineno
            position = self._position(code, offset)
            if relocate := self._generated.get(code.co_filename):
                site = self._new_site(*relocate(line, position))
            else:
                site = self._new_site(code.co_filename, code.co_name, line, position)
            self._sites[id(code), offset] = site
            self._codes.append(code)
        return site

    def _position(self, code: CodeType, offset: int) -> Position | None:
        if offset < 0:
            return None
        positions = getattr(code, "co_positions", None)  # since Python 3.11
        if positions is None:
            return self._columns.position(code, offset)
        line, end_line, column, end_column = next(itertools.islice(positions(), offset // 2, None))
        return None if None in (line, end_line, column, end_column) else (line, column, end_line, end_column)

    def _new_site(self, filename: str, function: str, line: int, position: Position | None) -> Site:
        source = self.source(filename)
        node = source.node_at(position) if position else None
        if isinstance(node, ast.For):  # some versions give the whole loop for taking its next item
            position, node = position_of(node.iter), node.iter
        span = [line]
        if position and not isinstance(node, ast.With | ast.If | ast.While):
            first, start, last, end = position
            span = [first, source.column(first, start), last, source.column(last, end)]
        statement = source.statement_of(node, line)
        callee = dotted_name(node.func) if isinstance(node, ast.Call) else None
        function = "" if function == "<module>" else function
        return Site(source, filename, function, line, span, node, statement, assigned_by(statement), callee)

    def _place(self, sites: list[Site], live: list[FrameType]) -> Place:
        frame = None
        for site in reversed(sites):
            caller, frame = frame, self._ids.get((site, frame))
            if frame is None:
                frame = self._ids[site, caller] = self._write(site, caller)
                self._callers[frame] = caller
                self._site_at[frame] = site
        return Place(frame, sites, live)

    def _note_loaded(self, filename: str) -> None:
        if self._loaded is not None and not filename.startswith("<"):
            self._loaded.note(filename.removeprefix(self._start), filename)

    def _write(self, site: Site, caller: int | None) -> int:
        file = site.filename.removeprefix(self._start)
        self._note_loaded(site.filename)
        first, last = site.span[0], site.span[2 if len(site.span) > 2 else 0]
        wanted = range(first, min(last + 1, first + _MAX_QUOTED_LINES))
        lines = {str(n): self._secrets.quote(site.source, n) for n in wanted if (file, n) not in self._quoted}
        self._quoted.update((file, number) for number in wanted)
        if lines:
            self._writer.add(SourceLines(file, lines))
        return self._writer.add(Frame(file, site.span, site.function or None, caller))


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _folder(path: str) -> str:
    return os.path.join(os.path.realpath(path), "")


def _listed_in(variable: str) -> list[str]:
    paths = filter(None, os.environ.get(variable, "").split(os.pathsep))
    return [os.path.realpath(path) if os.path.isfile(path) else _folder(path) for path in paths]
