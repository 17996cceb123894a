"""Runs the program under test on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess

from .command import BINARY, ROOT

PATIENCE = 120  # seconds; only a hang takes that long


class Terminal:
    """`shown` is all that the terminal has been sent. Leaving the `with` block ends the program."""

    def __init__(self, *arguments, **environment):
        self.controller, terminal = pty.openpty()
        self.process = subprocess.Popen(
            [BINARY, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=terminal,
            cwd=ROOT,
            env={"TERM": "xterm", "PATH": os.defpath, **environment},
        )
        os.close(terminal)
        self.received = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.controller)

    @property
    def shown(self):
        return self.received.decode(errors="replace")

    def read_more(self):
        """False once the program has closed the terminal."""
        assert select.select([self.controller], [], [], PATIENCE)[0], f"nothing follows {self.shown!r}"
        try:
            chunk = os.read(self.controller, 4096)
        except OSError:
            return False
        self.received += chunk
        return bool(chunk)

    def wait_for(self, pattern):
        while not re.search(pattern, self.shown):
            assert self.read_more(), f"{pattern!r} never came: {self.shown!r}"

    def read_to_end(self):
        while self.read_more():
            pass
        return self.shown
