"""Stand-ins for a training job, which write trace records themselves, and the means to steer them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from harness.command import BINARY

PATIENCE = 120  # seconds; only a hang takes that long

HEADER = {"format": "whygrad-trace", "version": 1, "recorded": True}
MODEL = [
    {"record": "source", "file": "train.py", "lines": {"3": "gradient(loss, w)"}},
    {"record": "frame", "file": "train.py", "span": [3]},
    {"record": "variable", "name": "w"},
    {"record": "node", "role": "variable", "outputs": [{"variable": 0}]},
    {"record": "node", "op": "Square", "inputs": [0], "outputs": [{"name": "loss"}]},
]
END = {"record": "end"}


def query(step=0, nan=False):
    gradient = [1, 0, 1, 0, 0, 0, 0, 0] if nan else [1, 0, 0, 0, 2, 2, 2, 2]
    sources = [{"value": 0, "gradient": gradient}]
    return {"record": "query", "frame": 0, "step": step, "targets": [1], "sources": sources}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


PRELUDE = f"""
import json, os, signal, subprocess, sys, time, zlib
END, GOOD, NAN = {END}, {query()}, {query(nan=True)}

class Trace:
    def __init__(self, rank=None, producer="", model={MODEL}):
        self.path = os.path.join(os.environ["WHYGRAD_TRACE_DIR"], f"{{os.getpid()}}-{{rank}}.wgtrace")
        self.compressor = zlib.compressobj(3, zlib.DEFLATED, 31)
        self.add({{**{HEADER}, "rank": rank, "producer": producer}}, *model)

    def add(self, *records):
        text = "".join(json.dumps(record) + "\\n" for record in records).encode()
        mode = zlib.Z_FINISH if END in records else zlib.Z_SYNC_FLUSH
        with open(self.path, "ab") as file:
            file.write(self.compressor.compress(text) + self.compressor.flush(mode))

def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\\n").encode())

def wait_for_stop():
    while not os.path.exists(os.environ["WHYGRAD_STOP_FILE"]):
        time.sleep(0.01)
"""


def python(source):
    """A command whose code may use the names of PRELUDE."""
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(source)]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def status_of(pid):
    """The state and the parent; None once the process is gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return state, int(parent)
    return None


def is_running(pid):
    return (status_of(pid) or "Z")[0] != "Z"


def family_of(pid):
    """The process and all below it."""
    parents = {int(name): (status_of(name) or (0, 0))[1] for name in os.listdir("/proc") if name.isdigit()}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def default_signals():
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):  # a background job ignores them
        signal.signal(number, signal.SIG_DFL)


class Run:
    """`whygrad run ARGUMENTS` in a session of its own. Leaving the `with` block kills what is left of it."""

    def __init__(self, folder, *arguments, before=default_signals):
        self.temporary = folder / "tmp"
        self.temporary.mkdir(exist_ok=True)
        self.log = folder / f"stderr-{id(self)}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [BINARY, "run", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env={**os.environ, "TMPDIR": str(self.temporary)},
                text=True,
                start_new_session=True,
                preexec_fn=before,
            )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.__exit__(None, None, None)

    @property
    def stderr(self):
        return self.log.read_bytes().decode()

    def read_line(self):
        return self.process.stdout.readline().strip()

    def read_ids(self):
        return [int(word) for word in self.read_line().split()]

    def press_enter(self):
        print(file=self.process.stdin, flush=True)

    def finish(self):
        """The status and the rest of standard output, which stays open until whygrad has cleaned up."""
        rest, _ = self.process.communicate(timeout=PATIENCE)
        return self.process.returncode, rest
