"""One process's recording of one framework: the seam between a framework's hooks and the trace.

The hooks emit typed events, and report each backward pass and optimizer step to `review`. All that is the
same for every framework happens behind this object.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Hashable
from types import FrameType, ModuleType
from typing import NoReturn

from . import events, process, records
from .coverage import Tally
from .disguise import hide_from_printed_tracebacks
from .failures import GRAPH_REFUSALS, causes_of, deepest_place, fault_in_words
from .frames import Anchor, Frames, Place
from .framework import Framework, Rank
from .guard import Guard, Patches
from .history import Histories
from .imports import when_imported
from .links import HostLinks
from .names import Names
from .privacy import Secrets
from .progress import ProgressFile
from .readers import ScalarReaders
from .review import Review
from .schedule import Schedule
from .settings import Settings
from .stopping import Stopping
from .trial import Milestones, Trial
from .unrounded import UnroundedFigures
from .writer import TraceWriter

_LEAST_FLUSH_INTERVAL = 2.0  # seconds; later a hundredth of the run so far, which keeps the file small
_CUT_OFF = "a step ran more ops than are recorded, so only its gradients were checked, and not their paths"
_RAISE_THE_CAP = "`--steps 1` raises the cap to a million ops; beyond that, record a smaller model or input"
_REPORT_FAULT = "run with WHYGRAD_DEBUG=1 to see where, and report it as a bug"


class Recording:
    def __init__(self, settings: Settings, framework: Framework) -> None:
        self.settings = settings
        self.closed = False
        self.forked = False
        self.before_close: list[Callable[[], None]] = []  # for work that a recorder has put off
        self.failure: BaseException | None = None  # that ends the program, while that work is done
        self.has_fixed_patches = False  # see `keep_patches_on`
        self.on_patches_fixed: list[Callable[[], None]] = []
        self._framework = framework
        self._secrets = Secrets()
        header = records.header(framework.dialect, framework.producer)
        unrounded = UnroundedFigures(settings.notes) if settings.unrounded and settings.notes else None
        self.writer = TraceWriter(settings.folder, header, framework.is_waiting, unrounded)
        self.guard = Guard(lambda message: self.gap(self._secrets.scrub(message), _REPORT_FAULT))
        self.patches = Patches(self.guard)
        self._passing_patches = Patches(self.guard)  # see `patch_while_full`
        self._installers: list[Callable[[Patches], None]] = []
        self.patches.on_undo(self._passing_patches.undo)
        self.frames = Frames(self.writer, self._secrets, framework.folders, settings.notes)
        self._readers = ScalarReaders(self.frames, self.writer.add)
        self.names = Names(self.writer, self.frames, framework.value_of)
        self.links = HostLinks(self.frames)
        self.schedule = Schedule(settings, lambda: self.now)
        self.schedule.on_change.append(self._schedule_changed)
        self._histories = Histories(self.writer.add)
        self.review = Review(self.schedule, self._histories, self.notice)
        self._tally = Tally()
        self._stopping = Stopping(settings)
        self._milestones = Milestones(settings.notes)
        self._trial = Trial(settings.trial, settings.notes) if settings.trial and settings.notes else None
        self._said: set[str] = set()
        self._rank: Rank | None = None
        self._is_cut_off = False  # ops of the step under way are missing
        self._query_error: tuple[type, str] | None = None  # what the latest query raised
        self._began = time.monotonic()
        self._flush_by = 0.0
        self._flushed_spans = 0
        self._progress = ProgressFile()
        hide_from_printed_tracebacks(self.patches)
        self.patches.wrap(os, "_exit", self._closing_first)
        self.patches.on_undo(when_imported("multiprocessing.process", self._patch_child_processes))
        process.after_fork(self._after_fork)

    @property
    def now(self) -> int:
        """The present moment: the id that the next op will get."""
        return self.writer.counts[events.Op]

    def here(self, anchor: Anchor | None = None, start: FrameType | None = None) -> Place:
        """The user's present place. Call it before emitting an event: it also names earlier results."""
        place = self.frames.here(anchor, start)
        if anchor is not None and place is anchor.place:
            self.names.revisit(place)
        elif self.schedule.full:
            self.names.visit(place)
        return place

    def emit(self, event: events.Event) -> int:
        """Returns its id among the events of its kind."""
        return self.writer.add(event)

    def emit_op(self, op: events.Op) -> tuple[int, range]:
        """Returns its id and those of its outputs."""
        self._readers.note(op)
        return self.writer.add_op(op)

    def emit_query(self, query: events.Query, line: Hashable, op_by_op: bool) -> None:
        """For a pass that `review` keeps, or that raised. `line` is as in `Pass`."""
        self.writer.add(query)
        if query.error is not None:
            self._tally.step_begun(self.schedule.step_of(line))
        if self._is_cut_off:
            self._tally.cut_off(line, query.frame)
        elif op_by_op:
            self._tally.recorded_in_full(line, query.step)

    def query_error(
        self, error: BaseException, fault: events.QueryFault, node: int | None = None
    ) -> events.QueryError:
        self._query_error = (type(error), str(error))
        message = self._secrets.scrub(self._framework.message_of(error))
        return events.QueryError(type(error).__name__, message, fault, node)

    def notice(self, message: str, frame: int | None = None) -> None:
        """Tells the reader, once, how the trace was made."""
        self._say(events.Notice(message, frame))

    def gap(self, message: str, help: str, frame: int | None = None) -> None:
        """Says, once, that something could not be checked at all. The run is then never called healthy."""
        self._say(events.Gap(message, help, frame))

    def patch_while_full(self, install: Callable[[Patches], None]) -> None:
        """For hooks that would cost time in watched steps. They must also do no harm there."""
        self._installers.append(install)
        if self.schedule.full:
            install(self._passing_patches)

    def keep_patches_on(self) -> None:
        """Leaves those hooks in place from now on."""
        self._passing_patches.undo()
        while self._installers:
            self._installers.pop(0)(self.patches)
        self.has_fixed_patches = True
        for listener in self.on_patches_fixed:
            listener()

    def check_size(self) -> None:
        """Call after recording an op."""
        self._is_cut_off |= self.schedule.check_size()

    def query_ended(self, line: Hashable, kept: bool = True) -> None:
        """Call after every query, outside the guard: it may end the program."""
        step, was_full = self.schedule.step, self.schedule.full
        with self.guard:
            self._tally.step_begun(self.schedule.step_of(line))
            self._is_cut_off = False
            self.schedule.query_ended(line)
            self._milestones.query_ended(self.schedule.step)
        self._event_ended(step, kept, was_full)

    def optimizer_stepped(self, optimizer: int, kept: bool = True) -> None:
        """Call after every optimizer step, outside the guard: it may end the program."""
        step, was_full = self.schedule.step, self.schedule.full
        with self.guard:
            self.schedule.optimizer_stepped(optimizer)
            self._milestones.optimizer_stepped(self.schedule.step)
        self._event_ended(step, kept, was_full)

    def world_size(self) -> int:
        """How many ranks this run is known to have. Programs often tell only once they are running."""
        rank = self._framework.rank() or self._rank or process.launchers_rank()
        if rank is not None and rank != self._rank:
            self._rank = rank
            self.writer.add(events.AmendRun(*rank))
        return self._known_world_size()

    def flush(self) -> None:
        """Puts the trace so far on disk. Call it after a query that raised."""
        if self.writer.path is None and process.is_child_process():
            process.when_child_ends(self.close)
        self.world_size()
        self.writer.add(self._tally.coverage())
        self.writer.flush()
        self._flushed_spans = self.writer.counts[events.History]
        now = time.monotonic()
        self._flush_by = now + max(_LEAST_FLUSH_INTERVAL, (now - self._began) / 100)

    def close(self, failure: BaseException | None = None) -> None:
        """Removes the hooks and ends the file. Launchers and data-loading workers leave none."""
        if self.closed:
            return
        self._close(failure)
        if self._trial is not None and self.writer.path and self._milestones.position.queries:
            self._trial.report_done(self._known_world_size())

    def _close(self, failure: BaseException | None) -> None:
        is_helper = self.writer.path is None and (self.forked or process.is_helper_process())
        self.failure = failure
        for finish in () if is_helper else self.before_close:
            with self.guard:
                finish()
        self.closed, self.failure = True, None
        with self.guard:
            self.names.settle()
        self.patches.undo()
        if self.writer.path or (not is_helper and self._has_model()):
            with self.guard:
                self._end_trace(failure)
            with self.guard:
                if not self.writer.finish():
                    print("whygrad: warning: the trace could not be written to its end", file=sys.stderr)

    def _known_world_size(self) -> int:
        return 1 if self._rank is None else self._rank.world_size or self._rank.rank + 1

    def _has_model(self) -> bool:
        return bool(self.writer.counts[events.Variable] or self.writer.counts[events.Query])

    def _end_trace(self, failure: BaseException | None) -> None:
        self._milestones.finish()
        if self._trial is not None:
            self.frames.note_imported_files()
        self._histories.close_spans()
        self.world_size()
        self.writer.add(self._tally.coverage())
        for frame in self._tally.never_whole():
            self.gap(_CUT_OFF, _RAISE_THE_CAP, frame)
        if failure is not None:
            place = self.frames.raised_at(failure.__traceback__)
            message = self._framework.message_of(failure)
            fault = self._framework.fault_of(failure) or fault_in_words(failure, message, place.site)
            if fault in GRAPH_REFUSALS:
                place = deepest_place(failure, self.frames)
            elif any((type(each), str(each)) == self._query_error for each in causes_of(failure)):
                fault = "query"
            message = self._secrets.scrub(message)
            self.writer.add(events.Failure(type(failure).__name__, message, place.frame, fault))

    def _say(self, event: events.Notice | events.Gap) -> None:
        if event.message not in self._said:
            self._said.add(event.message)
            self.writer.add(event)

    def _event_ended(self, step_before: int, kept: bool, was_full: bool) -> None:
        stop = None
        with self.guard:
            if self.schedule.step != step_before:
                self.links.next_step()
                is_one_of_several = self._rank is not None and self._rank.world_size != 1
                stop = self._stopping.reason(self.schedule.step, is_one_of_several)
            if self._trial is not None and self._trial.is_over(self.schedule, self._milestones.position):
                stop = "this is a trial, which was stopped after the steps that were needed"
            if stop:
                self.notice(stop)
                self.writer.add(events.AmendRun(stopped=True))
            if kept or stop:
                self._flush_by = 0.0
            # A watched step does not stop for a device just to fill the file: the next read brings all.
            is_urgent = was_full or self.schedule.full or stop
            is_due = time.monotonic() >= self._flush_by and not self.closed
            if is_due and (is_urgent or not self._framework.is_waiting()):
                self.flush()
            if not self.closed:
                self._progress.refresh(self.writer.path, self._progress_so_far)
        if stop and self._trial is not None:
            self._close(None)
            self._trial.end(self._known_world_size())
        elif stop:
            self._stopping.end_program()

    def _progress_so_far(self) -> list[object]:
        """The open spans continue those in the trace, so they wait until all of those are on disk."""
        if self.writer.counts[events.History] == self._flushed_spans:
            return [self._tally.coverage(), *self._histories.open_spans()]
        self._flush_by = 0.0
        return [self._tally.coverage()]

    def _patch_child_processes(self, module: ModuleType) -> None:
        """`multiprocessing` catches what ends a child, so it never counts as an uncaught exception."""

        def running(original: Callable[[object], None]) -> Callable[[object], None]:
            def run(child: object) -> None:
                try:
                    original(child)
                except BaseException as error:
                    # PyTorch's launcher catches it first, and then exits with a status.
                    causes = [each for each in causes_of(error) if not isinstance(each, SystemExit)]
                    self.close(causes[0] if causes and getattr(error, "code", True) else None)
                    raise

            return run

        self.patches.wrap(module.BaseProcess, "run", running)

    def _closing_first(self, original: Callable[[int], NoReturn]) -> Callable[[int], NoReturn]:
        """`os._exit` skips `atexit`, and the trace would then read as that of a killed run."""

        def exit_at_once(status: int) -> NoReturn:
            try:
                if self.writer.path is not None:
                    self.close()
            finally:
                original(status)

        return exit_at_once

    def _schedule_changed(self, full: bool) -> None:
        self._passing_patches.undo()
        for install in self._installers if full and not self.closed else ():
            install(self._passing_patches)
        if not full:
            self.names.settle()
            self.links.forget()

    def _after_fork(self) -> None:
        self.forked = True
        self.writer.after_fork()
