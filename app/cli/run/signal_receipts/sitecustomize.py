"""Tells `whygrad run` of each signal that the job handles, so that it does not send a second copy.

Python writes a signal's number to its wakeup descriptor the moment that it arrives, whichever handler the
program has installed and however long the main thread stays inside a kernel. Every Python below the command
runs this file, also one that is too old to be recorded.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_HIGH_DESCRIPTOR = 200  # leaves the program the numbers that it would get anyway


def _send_receipts(path: str) -> None:
    import _signal  # type: ignore[import-not-found]
    import fcntl

    opened = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        ours = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, _HIGH_DESCRIPTOR)
    finally:
        os.close(opened)
    original = _signal.set_wakeup_fd
    job = os.getpid()

    def set_wakeup_fd(fd: int, **options: bool) -> int:
        """An event loop that wants the descriptor finds it free, and ours returns when the loop is done."""
        if fd == -1 and os.getpid() == job:
            fd, options = ours, {"warn_on_full_buffer": False}
        before: int = original(fd, **options)
        return -1 if before == ours else before

    def stop_in_child() -> None:
        theirs = set_wakeup_fd(-1)
        if theirs != -1:
            original(theirs)

    # This file is gone after the run, and a name in angle brackets keeps coverage tools from looking for it.
    for function in (set_wakeup_fd, stop_in_child):
        function.__code__ = function.__code__.replace(co_filename=f"<{__file__}>")
    set_wakeup_fd(-1)
    os.register_at_fork(after_in_child=stop_in_child)
    _signal.set_wakeup_fd = set_wakeup_fd


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
_job, _, _path = os.environ.get("WHYGRAD_SIGNAL_RECEIPTS", "").partition(":")
try:
    if _job == str(os.getpid()) and sys.version_info >= (3, 8):
        _send_receipts(_path)
except (ImportError, OSError, ValueError):
    pass  # the command still has its other evidence

# The recorder's own is next on the path.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
finally:
    sys.modules.setdefault("sitecustomize", _this)
