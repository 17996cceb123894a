"""What to record and where to put it."""

from __future__ import annotations

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class TrialBounds:
    steps: int
    processes: int  # that trained in the first run; 0 if there was none, and then one of each rank
    end: tuple[int, ...] | None = None  # the `Position` at which the first run ended

    @staticmethod
    def parse(text: str) -> TrialBounds | None:
        if not text:
            return None
        steps, processes, *end = map(int, text.split())
        return TrialBounds(steps, processes, tuple(end) or None)


@dataclass(frozen=True)
class Settings:
    folder: str
    steps: int | None = None  # the first ones, recorded in full; None lets the size of the model decide
    late_steps: range = range(0)  # recorded in full too
    stop_after: int | None = None
    stop_file: str | None = None  # the program is to end once this exists
    gradient_check: bool = True
    notes: str | None = None  # a folder for what `whygrad run` must know, and a trace must not hold
    trial: TrialBounds | None = None
    unrounded: bool = False  # the notes get the figures with all their digits, for the proof of a fix

    @staticmethod
    def from_environment() -> Settings:
        """The settings that `whygrad run` passes down."""
        return Settings(
            folder=os.environ["WHYGRAD_TRACE_DIR"],
            steps=_positive("WHYGRAD_STEPS"),
            late_steps=_range("WHYGRAD_LATE_STEPS") or _range("WHYGRAD_STEPS"),
            stop_after=_positive("WHYGRAD_STOP_AFTER"),
            stop_file=os.environ.get("WHYGRAD_STOP_FILE") or None,
            gradient_check=os.environ.get("WHYGRAD_GRADIENT_CHECK") != "0",
            notes=os.environ.get("WHYGRAD_NOTES_DIR") or None,
            trial=TrialBounds.parse(os.environ.get("WHYGRAD_TRIAL", "")),
            unrounded=os.environ.get("WHYGRAD_UNROUNDED") == "1",
        )


def _range(name: str) -> range:
    first, _, last = os.environ.get(name, "").partition(":")
    return range(int(first), int(last) + 1) if first.isdecimal() and last.isdecimal() else range(0)


def _positive(name: str) -> int | None:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() and int(text) > 0 else None
