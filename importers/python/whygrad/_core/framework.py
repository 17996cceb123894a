"""What `_core` needs to know of a framework. All else passes the other way, as events."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from .events import CrashFault


class Rank(NamedTuple):
    rank: int
    world_size: int | None


class Framework(Protocol):
    dialect: str  # `pytorch`
    producer: str  # `torch 2.10.0`
    folders: list[str]  # of its code, which is never the user's

    def value_of(self, anything: object) -> int | None:
        """The value of the trace that a tensor or a variable holds now. It emits nothing."""

    def is_waiting(self) -> bool:
        """Whether some `Pending` measurement is still on a device."""

    def rank(self) -> Rank | None:
        """Where this process stands in a distributed run, if the framework knows."""

    def message_of(self, error: BaseException) -> str:
        """Without any wrapping that the framework has added."""

    def fault_of(self, error: BaseException) -> CrashFault | None:
        """The class of a crash, if the exception is one that this framework is known to raise."""
