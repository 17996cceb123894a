"""What to record and where to put it."""

from __future__ import annotations

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folder: str
    steps: int | None = None  # the first ones, recorded in full; None lets the size of the model decide
    late_steps: range = range(0)  # recorded in full too
    stop_after: int | None = None
    stop_file: str | None = None  # the program is to end once this exists
    gradient_check: bool = True

    @staticmethod
    def from_environment() -> Settings:
        """The settings that `whygrad run` passes down."""
        first, _, last = os.environ.get("WHYGRAD_STEPS", "").partition(":")
        is_range = first.isdecimal() and last.isdecimal()
        return Settings(
            folder=os.environ["WHYGRAD_TRACE_DIR"],
            steps=_positive("WHYGRAD_STEPS"),
            late_steps=range(int(first), int(last) + 1) if is_range else range(0),
            stop_after=_positive("WHYGRAD_STOP_AFTER"),
            stop_file=os.environ.get("WHYGRAD_STOP_FILE") or None,
            gradient_check=os.environ.get("WHYGRAD_GRADIENT_CHECK") != "0",
        )


def _positive(name: str) -> int | None:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() and int(text) > 0 else None
