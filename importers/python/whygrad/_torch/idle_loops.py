"""Stops recording in a long loop that computes no gradient, such as one that prepares data or evaluates.

Even a function mode that does nothing doubles the cost of a small op, so the mode has to come off the stack.
It comes back at the first line of the user's that the loop had not run, which `sys.monitoring` reports at no
cost to the lines that it had. Before Python 3.12 the mode stays, and only the ops on plain data are left out.

A callback costs as much as fifty plain lines, so each one switches its own line off. Only ops switch lines on
again, which keeps the number of callbacks independent of how much plain Python the program runs.
"""

from __future__ import annotations

import collections
import sys
import threading
from types import CodeType
from typing import Any

from .context import Context
from .invocation import Invocation
from .values import Values

_MAX_DATA_OPS = 300  # at one place in one step
# What counts towards a loop being idle. Ops on a model's results may yet explain a cut, so they count less.
_DATA_OP, _RESULT_OP, _EVALUATION = 4, 1, 100
_IDLE = 2400
_LEARNING = 400  # and then the loop's lines are noted for this long
_TOOLS = (4, 3)  # the ids that Python reserves for no debugger, profiler or coverage tool

_monitoring: Any = getattr(sys, "monitoring", None)


class IdleLoops:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._values = values
        self._data_ops: collections.Counter[int | None] = collections.Counter()
        self._counted_step = 0
        self._idleness = 0
        self._results: list[int] = []  # of a model, which the loop met last
        self._lines: set[tuple[CodeType, int]] = set()
        self._tool: int | None = None  # set while lines are reported
        self._thread = 0

    def install(self) -> None:
        self._context.recording.patches.on_undo(self._stop_monitoring)

    def skips(self, invocation: Invocation) -> bool:
        """Call for each op. Returns whether to leave it out: its results then come back as constants."""
        context, values = self._context, self._values
        entries = [values.entries.get(each) for each in invocation.tensors]
        results = [entry.value for entry in entries if entry is not None and entry.derived]
        wants_gradient = any(each.requires_grad for each in invocation.tensors)
        if context.thread.calls and not (wants_gradient and context.differentiating):
            return False
        if (wants_gradient and context.differentiating) or any(map(values.leaves.get, invocation.tensors)):
            self.end()
            return False
        if results or wants_gradient:
            self._results = results
            self._count(_RESULT_OP)
            return False
        self._count(_DATA_OP)
        if self._counted_step != context.schedule.step:
            self._counted_step = context.schedule.step
            self._data_ops.clear()
        self._data_ops[invocation.place.frame] += 1
        return self._data_ops[invocation.place.frame] > _MAX_DATA_OPS

    def note_evaluation(self, results: list[int]) -> None:
        """For a model that has been called without gradients many times over."""
        self._results = results
        self._count(_EVALUATION)

    def drop_mode(self) -> None:
        """PyTorch puts a mode back after its handler, so from there it can only be taken off a line later."""
        self._report_lines()

    def end(self) -> None:
        """Call for anything that has to do with gradients."""
        if self._idleness:
            self._idleness, self._results = 0, []
            self._lines.clear()
            self._wake()

    def _count(self, idleness: int) -> None:
        rounds = self._rounds_of_learning()
        self._idleness += idleness
        if self._idleness >= _IDLE and (self._tool is None or self._rounds_of_learning() > rounds):
            self._report_lines()

    def _rounds_of_learning(self) -> int:
        """How many have ended. They double in length, since a library's loop has no lines to learn."""
        return (max(self._idleness - _IDLE, 0) // _LEARNING).bit_length()

    def _report_lines(self) -> None:
        """Has each line reported the next time that it runs."""
        if self._tool is None and _monitoring is not None:
            self._tool = next((each for each in _TOOLS if _monitoring.get_tool(each) is None), None)
            if self._tool is not None:
                self._thread = threading.get_ident()
                _monitoring.use_tool_id(self._tool, "whygrad")
                _monitoring.register_callback(self._tool, _monitoring.events.LINE, self._line_reached)
                _monitoring.register_callback(self._tool, _monitoring.events.JUMP, self._jumped)
                _monitoring.set_events(self._tool, _monitoring.events.LINE | _monitoring.events.JUMP)
        if self._tool is not None:
            _monitoring.restart_events()

    def _stop_monitoring(self) -> None:
        tool, self._tool = self._tool, None
        if tool is not None:
            _monitoring.set_events(tool, 0)
            for event in (_monitoring.events.LINE, _monitoring.events.JUMP):
                _monitoring.register_callback(tool, event, None)
            _monitoring.free_tool_id(tool)

    def _wake(self) -> None:
        self._stop_monitoring()
        if self._context.skipping:
            self._context.skipping = False
            self._context.place_mode()

    def _jumped(self, code: CodeType, offset: int, _: int) -> object:
        """A loop that is written on one line reaches no other."""
        return self._line_reached(code, -offset)

    def _line_reached(self, code: CodeType, line: int) -> object:
        context = self._context
        with context.recording.guard:
            is_user = context.recording.frames.is_user_file(code.co_filename)
            if is_user and threading.get_ident() == self._thread:
                self._follow(code, line)
        return _monitoring.DISABLE

    def _follow(self, code: CodeType, line: int) -> None:
        context = self._context
        is_known = (code, line) in self._lines
        if context.thread.dispatching or context.thread.calls:  # the mode has to stay as it is
            self._lines.add((code, line))
        elif not context.schedule.full:
            self._wake()
            context.place_mode()
        elif context.skipping:
            if not is_known:
                self._idleness = _IDLE
                self._wake()
        elif is_known and self._rounds_of_learning():
            self._values.skipped_from = self._results
            context.recording.names.settle()
            context.skipping = True
            context.place_mode()
        else:
            self._lines.add((code, line))
