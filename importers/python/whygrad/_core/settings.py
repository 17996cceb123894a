"""What to record and where to put it."""

from __future__ import annotations

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    folder: str
    steps: int | None = None  # recorded in full; None lets the size of the model decide
    stop_after: int | None = None
    gradient_check: bool = True

    @staticmethod
    def from_environment() -> Settings:
        """The settings that `whygrad run` passes down."""
        return Settings(
            folder=os.environ["WHYGRAD_TRACE_DIR"],
            steps=_positive("WHYGRAD_STEPS"),
            stop_after=_positive("WHYGRAD_STOP_AFTER"),
            gradient_check=os.environ.get("WHYGRAD_GRADIENT_CHECK") != "0",
        )


def _positive(name: str) -> int | None:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() and int(text) > 0 else None
