"""When `--stop-after` or `--fail-fast` ends the program."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from typing import NoReturn

from .settings import Settings

# A rank that left before the others would leave them waiting in a collective. They are at most a step apart,
# so all of them hear in time of a last step that lies this far ahead.
_STEPS_OF_NOTICE = 2
_GRACE = 2.0  # seconds in which the main thread may end by itself, after a thread that trains has ended


class Stopping:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._last_step: int | None = None  # that `--fail-fast` allows
        self._interrupter: threading.Thread | None = None

    def reason(self, step: int, is_one_of_several: bool) -> str | None:
        """Why the program is to end now that it has taken this many steps, if it is."""
        stop_after, stop_file = self._settings.stop_after, self._settings.stop_file
        if stop_after is not None and step >= stop_after:
            return f"the program was stopped after step {stop_after}, as `--stop-after` asks"
        if self._last_step is None and stop_file is not None and os.path.exists(stop_file):
            self._last_step = _agree_on(step + _STEPS_OF_NOTICE, stop_file) if is_one_of_several else step
        if self._last_step is not None and step >= self._last_step:
            return f"the program was stopped after {step} steps, as `--fail-fast` asks"
        return None

    def end_program(self) -> NoReturn:
        """`SystemExit` ends only its own thread, and the main one may be waiting to feed that one."""
        trainer = threading.current_thread()
        if trainer is not threading.main_thread() and self._interrupter is None:
            self._interrupter = threading.Thread(target=_interrupt_main_after, args=(trainer,), daemon=True)
            self._interrupter.start()
        raise SystemExit(0)


def _interrupt_main_after(trainer: threading.Thread) -> None:
    trainer.join()
    main = threading.main_thread()
    main.join(_GRACE)
    if main.is_alive() and main.ident is not None:
        signal.pthread_kill(main.ident, signal.SIGINT)


def _agree_on(step: int, stop_file: str) -> int:
    """The first rank's proposal holds. Making a symbolic link is atomic, and its target is any text."""
    agreement = f"{stop_file}.step"
    with contextlib.suppress(FileExistsError):
        os.symlink(str(step), agreement)
    return int(os.readlink(agreement))
